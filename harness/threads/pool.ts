import { pathToFileURL } from 'node:url';
import { Tinypool } from 'tinypool';
import { packagePath } from '../package-root.ts';
import { answerIn } from './reply.ts';

export interface Threads<Task, Answer> {
  run(task: Task): Promise<Answer>;
  close(): Promise<void>;
}

/** `entry` is the name of a worker in scripts/build.mjs. */
export function startThreads<Task, Answer>(
  entry: string,
  count: number,
  variables: Record<string, string> = {},
): Threads<Task, Answer> {
  const filename = pathToFileURL(packagePath(`dist/${entry}.js`)).href;
  const env = { ...process.env, ...variables } as Record<string, string>;
  const pool = new Tinypool({ filename, env, minThreads: count, maxThreads: count });
  return { run: async (task) => answerIn<Answer>(await pool.run(task)), close: () => pool.destroy() };
}
