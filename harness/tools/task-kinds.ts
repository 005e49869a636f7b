import type { TaskKind } from '../parallel/workers.ts';

/** Each is loaded when it is first asked for, so that no thread pays for another tool's imports. */
const TASK_KINDS: Readonly<Record<string, () => Promise<TaskKind<never, unknown>>>> = {
  run: async () => ({ name: 'run', perform: (await import('../run/trial.ts')).runTrial }),
  diff: async () => (await import('./diff/readings.ts')).READING,
  tune: async () => (await import('./tune/measurement.ts')).MEASURING,
  explore: async () => (await import('./explore/try-case.ts')).TRYING_CASES,
};

export async function taskKindNamed(name: string): Promise<TaskKind<never, unknown>> {
  const load = TASK_KINDS[name];
  if (!load) throw new TypeError(`there is no kind of task named ${name}`);
  return load();
}
