import type { Decision, Warning } from '../../analyzer/ports/ports.ts';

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
