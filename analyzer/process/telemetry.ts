import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { redact } from '../../platform/secrets.ts';
import type { Decision, Warning } from '../ports/ports.ts';

/** News of the process itself, which concerns no one resource. */
export interface ProcessEntry {
  readonly type: 'process';
  readonly level: 'info' | 'error';
  readonly code: string;
  readonly message: string;
}

export type LogEntry = Decision | Warning | ProcessEntry;

/** One JSON object a line. */
export function jsonLog(write: (line: string) => unknown, nowMs: () => number, known: () => readonly string[]) {
  return (entry: LogEntry): void => {
    const level = entry.type === 'warning' ? 'warn' : 'info';
    const hide = (text: string | undefined) => text && redact(text, known());
    const message = 'message' in entry ? hide(entry.message) : undefined;
    const scriptCalls = (entry.type === 'decision' ? entry.scriptCalls : undefined)?.map((call) => ({
      ...call,
      message: hide(call.message),
      stderr: hide(call.stderr),
      failure: hide(call.failure),
    }));
    write(`${JSON.stringify({ time: new Date(nowMs()).toISOString(), level, ...entry, message, scriptCalls })}\n`);
  };
}

const PREFIX = 'weighbridge_analyzer_';

/** What the process says of itself at /metrics. No label comes from a user, so the series are bounded. */
export class ProcessMetrics {
  readonly registry = new Registry();
  private readonly decisions = new Counter(this.named('decisions_total', 'Decisions made, one a route and cycle.'));
  private readonly warnings = new Counter({
    ...this.named('warnings_total', 'Warnings logged.'),
    labelNames: ['code'],
  });
  private readonly writes = new Counter({
    ...this.named('writes_total', 'Writes to the API server, other than to the Lease.'),
    labelNames: ['result'],
  });
  private readonly queries = new Histogram({
    ...this.named('query_duration_seconds', 'Time that data sources took to answer.'),
    labelNames: ['result'],
    buckets: [0.01, 0.05, 0.25, 1, 2.5, 5],
  });

  constructor(state: { isLeading(): boolean; areWatchesHealthy(): boolean }) {
    this.addFlag('leader', 'Whether this replica holds the Lease.', state.isLeading);
    this.addFlag('watches_healthy', 'Whether every watch is working.', state.areWatchesHealthy);
    for (const result of ['success', 'failure']) {
      this.writes.inc({ result }, 0);
      this.queries.zero({ result });
    }
  }

  countEntry(entry: Decision | Warning): void {
    if (entry.type === 'decision') this.decisions.inc();
    else this.warnings.inc({ code: entry.code });
  }

  countWrite(write: Promise<void>): Promise<void> {
    return withResult(write, (result) => this.writes.inc({ result }));
  }

  timeQuery<Answer>(query: Promise<Answer>): Promise<Answer> {
    const finish = this.queries.startTimer();
    return withResult(query, (result) => finish({ result }));
  }

  private addFlag(name: string, help: string, isSet: () => boolean): void {
    new Gauge({
      ...this.named(name, help),
      collect() {
        this.set(Number(isSet()));
      },
    });
  }

  private named(name: string, help: string) {
    return { name: PREFIX + name, help, registers: [this.registry] };
  }
}

function withResult<Answer>(work: Promise<Answer>, record: (result: string) => void): Promise<Answer> {
  work.then(
    () => record('success'),
    () => record('failure'),
  );
  return work;
}
