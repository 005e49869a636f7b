import { MEASUREMENTS_FILE } from '../../jobs/trials.ts';
import { packagePath } from '../../package-root.ts';
import { shareOf } from '../../shards/share.ts';
import { answerIn } from '../../threads/reply.ts';
import type { RunElsewhere } from '../../tune/sweep/task.ts';
import type { Measurement } from '../../tune/trial.ts';
import type { Output } from '../command.ts';
import { ContextJobs, coresOf, type JobFlags, readInputs, shardCountOf } from './jobs.ts';

/** A place in the pod. */
const tasksFileOf = (index: number) => `/tmp/weighbridge-tasks-${index}.json`;

/** One Job for each stage of `tune`. `files` are all that the trials read. */
export function trialsInContext(flags: JobFlags, files: readonly string[], stderr: Output): RunElsewhere {
  const jobs = new ContextJobs(flags, stderr);
  return async (tasks, stage, keep) => {
    const count = shardCountOf(flags, tasks.length);
    const shares = Array.from({ length: count }, (_, index) => shareOf(tasks, { position: index + 1, count }));
    const inputs = new Map(readInputs(files));
    for (const [index, share] of shares.entries()) inputs.set(tasksFileOf(index), Buffer.from(JSON.stringify(share)));
    const entry = packagePath('dist/job-trials.js');
    const commands = shares.map((_, index) => [entry, tasksFileOf(index), String(coresOf(flags))]);
    const work = { commands, workingFolder: process.cwd(), folders: [], inputs };
    await jobs.run(stage.name, work, MEASUREMENTS_FILE, (written, index) => {
      const measurements = answerIn<Measurement[]>(JSON.parse(String(written.get(MEASUREMENTS_FILE))));
      for (const [turn, { trial }] of (shares[index] ?? []).entries()) keep(trial, measurements[turn] as Measurement);
    });
  };
}
