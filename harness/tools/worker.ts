import { replyOf, type TaskKind } from '../parallel/workers.ts';

/** Each is loaded when it is first asked for, so that no thread pays for another tool's imports. */
export const TASK_KINDS = {
  run: async () => ({ name: 'run', perform: (await import('../run/trial.ts')).runTrial }),
  diff: async () => (await import('./diff/readings.ts')).READING,
  tune: async () => (await import('./tune/measurement.ts')).MEASURING,
  explore: async () => (await import('./explore/try-case.ts')).TRYING_CASES,
} satisfies Record<string, () => Promise<TaskKind<never, unknown>>>;
export type TaskName = keyof typeof TASK_KINDS;

/** The entry of every worker thread. */
export default async function performTask({ name, task }: { name: TaskName; task: never }) {
  const { perform } = await TASK_KINDS[name]();
  return replyOf<unknown>(perform(task));
}
