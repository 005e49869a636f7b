import { pathToFileURL } from 'node:url';
import { packagePath } from '../../platform/installation.ts';
import { EnvironmentError, InputError, type Problem } from '../../platform/problems.ts';
import { makeScratch, removeScratch } from '../../platform/scratch.ts';

/** What threads and pods can be asked to do. harness/tools/worker.ts finds it by its name. */
export interface TaskKind<Task, Answer> {
  readonly name: string;
  /** Tasks and answers are plain data. */
  perform(task: Task): Promise<Answer>;
}

export interface Workers<Task, Answer> {
  readonly count: number;
  run(task: Task): Promise<Answer>;
  close(): Promise<void>;
}

/** Threads load the bundle, which may be older than the source. */
const IS_SOURCE = import.meta.url.endsWith('.ts');

/** One worker is this thread, unless a signal must be able to end it in the middle of a task. */
export function startWorkers<Task, Answer>(
  { name, perform }: TaskKind<Task, Answer>,
  count: number,
  { isInterruptible = false } = {},
): Workers<Task, Answer> {
  if (count === 1 && (IS_SOURCE || !isInterruptible)) return { count, run: perform, close: async () => {} };
  // A thread that is ended cannot remove the folder of a script that it was running.
  const scratch = makeScratch('workers');
  const options = {
    filename: pathToFileURL(packagePath('dist/worker.js')).href,
    env: { ...process.env, TMPDIR: scratch } as Record<string, string>,
    minThreads: count,
    maxThreads: count,
  };
  // An ES module, which the command's script can only import when it runs.
  const pool = import('tinypool').then(({ Tinypool }) => new Tinypool(options));
  return {
    count,
    run: async (task) => answerIn<Answer>(await (await pool).run({ name, task })),
    close: () => pool.then((started) => started.destroy()).finally(() => removeScratch(scratch)),
  };
}

/** An error loses its class on the way between threads, and with it its exit code and its wording. */
type Reply<Answer> =
  { readonly answer: Answer } | { readonly environmentFailure: string } | { readonly problems: readonly Problem[] };

/** For work whose answer leaves this thread. */
export async function replyOf<Answer>(work: Promise<Answer>): Promise<Reply<Answer>> {
  try {
    return { answer: await work };
  } catch (error) {
    if (error instanceof EnvironmentError) return { environmentFailure: error.message };
    if (error instanceof InputError) return { problems: error.problems };
    throw error;
  }
}

export function answerIn<Answer>(reply: Reply<Answer>): Answer {
  if ('answer' in reply) return reply.answer;
  throw 'problems' in reply ? new InputError(reply.problems) : new EnvironmentError(reply.environmentFailure);
}
