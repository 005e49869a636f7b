import type { Decision, Warning } from '../../analyzer/ports/ports.ts';
import { getOrAdd } from '../../platform/grouping.ts';
import { sum } from '../../platform/numbers.ts';
import type { Notice } from '../../reports/run/result.ts';
import { type Acceptance, withAcceptance } from './accept.ts';
import type { Window } from './scenario.ts';

const MAX_PER_CODE = 10;

type Count = { readonly count: number; readonly firstMs: number };

/** Collects notices in bounded space. */
export class Notices {
  private readonly byCode = new Map<string, Map<string, Notice>>();
  /** By code, and then by the last edge before the notice. */
  private readonly counts = new Map<string, Map<number, Count>>();

  /** `edgesMs` are those of every window that will be counted, in order. */
  constructor(
    private readonly edgesMs: readonly number[],
    private readonly accept: readonly Acceptance[] = [],
  ) {}

  add(given: Omit<Notice, 'count'>): void {
    const notice = withAcceptance(this.accept, given);
    const { code, atSeconds = 0 } = notice;
    const edgeMs = this.edgesMs.findLast((edgeMs) => edgeMs / 1000 <= atSeconds) ?? 0;
    const counts = this.counts.get(code) ?? new Map<number, Count>();
    const { count = 0, firstMs = Math.round(1000 * atSeconds) } = counts.get(edgeMs) ?? {};
    this.counts.set(code, counts.set(edgeMs, { count: count + 1, firstMs }));

    const key = `${notice.source} ${notice.code} ${notice.level}`;
    const alike = getOrAdd(this.byCode, key, () => new Map<string, Notice>());
    // The manifests bound those with a subject, and each may need an entry under `accept`.
    const fits = alike.has(notice.message) || alike.size < MAX_PER_CODE || notice.subject !== undefined;
    const message = fits ? notice.message : `more of the kind ${notice.code}`;
    const first = alike.get(message) ?? { ...notice, message, count: 0 };
    alike.set(message, { ...first, count: first.count + 1 });
  }

  /** A notice with no time, such as one about the scenario's file, counts at the start. */
  countIn({ fromMs, untilMs }: Window, code: string): number {
    const counts = [...(this.counts.get(code) ?? [])];
    return sum(counts.map(([edgeMs, { count }]) => (edgeMs >= fromMs && edgeMs < untilMs ? count : 0)));
  }

  firstMsIn({ fromMs, untilMs }: Window, code: string): number | undefined {
    const counts = [...(this.counts.get(code)?.values() ?? [])];
    return counts.find(({ firstMs }) => firstMs >= fromMs && firstMs < untilMs)?.firstMs;
  }

  /** Whether one was given before the run, of something that holds for all of it. */
  isStanding(code: string): boolean {
    return this.list().some((notice) => notice.code === code && notice.atSeconds === undefined);
  }

  list(): Notice[] {
    const notices = [...this.byCode.values()].flatMap((alike) => [...alike.values()]);
    return notices.sort((a, b) => (a.atSeconds ?? -1) - (b.atSeconds ?? -1));
  }
}

interface Held {
  readonly warning: Warning;
  /** When the first cycle after the grace time began. */
  cycleMs?: number;
  isStillSo?: boolean;
}

/**
 * Before its first scrape a pod has no metrics, which is no news. But the analyzer warns only of a change, so an early
 * warning is held, and passed on if the first cycle after the grace time finds the same.
 */
export class MetricsGrace {
  /** By analyzer. */
  private readonly held = new Map<string, Held>();

  constructor(private readonly report: (warning: Warning) => void) {}

  add(entry: Decision | Warning, graceMs: number): void {
    const { analyzer, atMs } = entry;
    if (entry.type === 'warning') {
      // These are the faults of one condition, so each replaces the one before.
      if (entry.code === 'MetricsMissing' || entry.code === 'DataSourceFailed') this.held.delete(analyzer);
      if (entry.code === 'MetricsMissing' && atMs < graceMs) this.held.set(analyzer, { warning: entry });
      else this.report(entry);
      return;
    }
    const held = this.held.get(analyzer);
    if (!held || atMs < graceMs) return;
    held.cycleMs ??= atMs;
    // A cycle's own warning follows its decisions, so only the next cycle shows that there was none.
    if (atMs === held.cycleMs) held.isStillSo ||= entry.lacksMetrics;
    else this.release(held);
  }

  /** No more entries follow. */
  finish(): void {
    for (const held of this.held.values()) this.release(held);
  }

  private release({ warning, cycleMs, isStillSo }: Held): void {
    this.held.delete(warning.analyzer);
    if (isStillSo && cycleMs !== undefined) this.report({ ...warning, atMs: cycleMs });
  }
}
