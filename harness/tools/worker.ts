import { replying } from '../parallel/workers.ts';
import { taskKindNamed } from './task-kinds.ts';

// The entry of every worker thread.
export default replying(async ({ name, task }: { name: string; task: unknown }) =>
  (await taskKindNamed(name)).perform(task as never),
);
