import type { Decision, Warning } from '../ports.ts';
import { type Credentials, redact } from './redact.ts';

/** News of the process itself, which concerns no one resource. */
export interface ProcessEntry {
  readonly type: 'process';
  readonly level: 'info' | 'error';
  readonly code: string;
  readonly message: string;
}

export type LogEntry = Decision | Warning | ProcessEntry;

/** One JSON object a line. */
export function jsonLog(write: (line: string) => unknown, nowMs: () => number, known: () => readonly Credentials[]) {
  return (entry: LogEntry): void => {
    const level = entry.type === 'warning' ? 'warn' : 'info';
    const message = 'message' in entry ? redact(entry.message, known()) : undefined;
    write(`${JSON.stringify({ time: new Date(nowMs()).toISOString(), level, ...entry, message })}\n`);
  };
}
