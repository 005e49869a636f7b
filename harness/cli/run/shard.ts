import * as z from 'zod';
import { fileName, gathered, part, type ShardFile, type ShardWriter } from '../../parallel/shards/shard.ts';
import type { Run } from '../../run/run-scenario.ts';
import { NothingRan } from '../output/command.ts';
import { Reporter } from '../output/reporter.ts';
import type { Merge } from '../shards/driver.ts';
import { type Runs, reporting, reportRuns } from './report-runs.ts';

const runContent = z.object({
  report: reporting,
  /** The runs of each of the shard's scenarios. */
  scenarios: z.array(z.array(part)),
});

type SavedRun = Omit<Run, 'evidence'> & { readonly stem: string; readonly evidence: [string, string][] };

/** Saves each run of a shard whole, so that `merge` can report it as if it had just ended, and adds it to `scenarios`. */
export async function* saving(runs: Runs, writer: ShardWriter, scenarios: ShardFile[][]): Runs {
  const parts: ShardFile[] = [];
  for await (const [job, run] of runs) {
    parts.push(writer.save(`${job.stem}.run.json`, { ...run, stem: job.stem, evidence: [...run.evidence] }));
    if (job.isLast) scenarios.push(parts.splice(0));
    yield [job, run];
  }
}

/** The runs are all verified first, and then read one at a time. */
export const mergeRun: Merge = async (shards, flags, streams) => {
  const { report } = shards[0].content(runContent);
  const scenarios = gathered(
    shards.map((shard) => shard.content(runContent).scenarios.map((parts) => ({ shard, parts }))),
  );
  for (const { shard, parts } of scenarios) for (const saved of parts) shard.verify(saved);

  async function* runs(): Runs {
    for (const { shard, parts } of scenarios) {
      for (const saved of parts) {
        const { stem, evidence, ...run } = shard.read<SavedRun>(saved);
        // These become the names of files, and must not lead out of --out.
        for (const name of [stem, ...evidence.map(([name]) => name)]) fileName.parse(name);
        const job = { stem, isLast: saved === parts.at(-1) };
        yield [job, { ...run, evidence: new Map(evidence) }];
      }
    }
  }
  const code = await reportRuns(runs(), new Reporter(streams, flags), report);
  if (report.allSkipped) throw new NothingRan(report.environment);
  return code;
};
