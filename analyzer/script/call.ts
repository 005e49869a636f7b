import { messageOf } from '../../platform/problems.ts';
import { redact } from '../../platform/secrets.ts';
import type { ScriptCall } from '../ports/ports.ts';
import type { ScriptJob, ScriptRunner } from '../ports/script-runner.ts';
import { readReply, type ScriptReply } from './reply.ts';

const MAX_MESSAGE_CHARACTERS = 500;
const MAX_TRACEBACK_CHARACTERS = 3000;
const MAX_STDERR_CHARACTERS = 8000;
const TRACEBACK = 'Traceback (most recent call last):';
/** All but line feeds and tabs. They could redraw a terminal. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

export interface Call<Value> {
  readonly action: ScriptCall['action'];
  readonly job: ScriptJob;
  readonly secrets: readonly string[];
  /** Takes what is wanted from the reply, or says in words what is wrong with it. */
  readonly accept: (reply: ScriptReply) => Value | string;
}

/** Calls the script once, and never throws. `value` is undefined when it failed. */
export async function callScript<Value>(run: ScriptRunner, { action, job, secrets, accept }: Call<Value>) {
  const ending = await run(job).catch((error: unknown) => `could not run: ${messageOf(error)}`);
  const reply = typeof ending === 'string' ? ending : readReply(ending, job.timeoutMs);
  const value = typeof reply === 'string' ? reply : accept(reply);

  // Before any cut, which could leave half a password.
  const clean = (text: string) => redact(text, secrets).replace(CONTROL_CHARACTERS, '');
  const stderr = typeof ending === 'string' ? '' : clean(ending.stderr);
  const hasCrashed = typeof ending !== 'string' && !ending.stopped && ending.exitCode !== 0;
  const record: ScriptCall = {
    action,
    message: typeof reply === 'string' ? undefined : reply.message && headOf(clean(reply.message)),
    stderr: tailOf(stderr, MAX_STDERR_CHARACTERS),
    failure:
      typeof value === 'string' ? `${headOf(clean(value))}\n${tracebackIn(stderr, hasCrashed)}`.trimEnd() : undefined,
  };
  return { record, value: typeof value === 'string' ? undefined : (value as Value) };
}

/** A syntax error and `sys.exit("why")` have no heading, so after a crash the end of stderr stands in. */
function tracebackIn(stderr: string, hasCrashed: boolean): string {
  const start = stderr.indexOf(TRACEBACK);
  return start >= 0 || hasCrashed ? tailOf(stderr.slice(Math.max(0, start)), MAX_TRACEBACK_CHARACTERS) : '';
}

function headOf(text: string): string {
  return text.length > MAX_MESSAGE_CHARACTERS ? `${text.slice(0, MAX_MESSAGE_CHARACTERS)}…` : text;
}

function tailOf(text: string, most: number): string {
  return text.length > most ? `…${text.slice(-most)}` : text;
}
