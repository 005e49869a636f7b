import { packagePath } from '../../../platform/installation.ts';
import type { Output } from '../../../reports/text/progress.ts';
import { ANSWERS_FILE } from '../../parallel/jobs/tasks.ts';
import { shareOf } from '../../parallel/share.ts';
import { answerIn, type TaskKind } from '../../parallel/workers.ts';
import { ContextJobs, coresOf, type JobFlags, readInputs, shardCountOf } from './jobs.ts';

/** A place in the pod. */
const tasksFileOf = (index: number) => `/tmp/weighbridge-tasks-${index}.json`;

/** Gives what runs a list of tasks as one Job. `files` are all that the tasks read. */
export function tasksInContext<Task, Answer>(
  { name }: TaskKind<Task, Answer>,
  flags: JobFlags,
  files: readonly string[],
  stderr: Output,
) {
  const jobs = new ContextJobs(flags, stderr);
  return async (tasks: readonly Task[], title: string, keep: (answer: Answer, index: number) => void) => {
    const count = shardCountOf(flags, tasks.length);
    const shares = Array.from({ length: count }, (_, index) => shareOf(tasks, { position: index + 1, count }));
    const inputs = new Map(readInputs(files));
    for (const [index, share] of shares.entries()) inputs.set(tasksFileOf(index), Buffer.from(JSON.stringify(share)));
    const entry = packagePath('dist/job-tasks.js');
    const commands = shares.map((_, index) => [entry, name, tasksFileOf(index), String(coresOf(flags))]);
    const work = { commands, workingFolder: process.cwd(), folders: [], inputs };
    await jobs.run(title, work, ANSWERS_FILE, (written, shard) => {
      const answers = answerIn<Answer[]>(JSON.parse(String(written.get(ANSWERS_FILE))));
      for (const [turn, answer] of answers.entries()) keep(answer, shard + turn * count);
    });
  };
}
