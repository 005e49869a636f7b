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
