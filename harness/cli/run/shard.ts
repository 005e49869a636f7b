import * as z from 'zod';
import { fileName, part, type ShardFile, type ShardWriter } from '../../parallel/shards/record.ts';
import type { ShardSet } from '../../parallel/shards/shard-set.ts';
import type { Run } from '../../run/run-scenario.ts';
import type { PlannedRun } from './plan.ts';
import type { ReportedJob } from './report-runs.ts';

const runContent = z.object({
  /** How the whole is to be reported, which only the list of all scenarios can tell. */
  report: z.object({ environment: z.string(), isBrief: z.boolean(), isRepeated: z.boolean(), allSkipped: z.boolean() }),
  /** The runs of each of the shard's scenarios. */
  scenarios: z.array(z.array(part)),
});
type Report = z.infer<typeof runContent>['report'];

type SavedRun = Omit<Run, 'evidence'> & { readonly stem: string; readonly evidence: [string, string][] };

/** Saves each run of a shard whole, so that `merge` can report it as if it had just ended. */
export class RunShard {
  private readonly scenarios: ShardFile[][] = [];

  constructor(private readonly writer: ShardWriter) {}

  async *keeping(runs: AsyncIterable<[PlannedRun, Run]>): AsyncIterable<[PlannedRun, Run]> {
    let parts: ShardFile[] = [];
    for await (const [job, run] of runs) {
      parts.push(this.writer.save(`${job.stem}.run.json`, { ...run, stem: job.stem, evidence: [...run.evidence] }));
      if (job.isLast) {
        this.scenarios.push(parts);
        parts = [];
      }
      yield [job, run];
    }
  }

  finish(report: Report): void {
    this.writer.finish({ report, scenarios: this.scenarios });
  }
}

/** The runs in the order of the unsharded command. All are verified first, and then read one at a time. */
export function runsOf(shards: ShardSet): { report: Report; runs: AsyncIterable<[ReportedJob, Run]> } {
  const hands = shards.map((shard) => ({ shard, ...shard.content(runContent) }));
  for (const { shard, scenarios } of hands) for (const saved of scenarios.flat()) shard.verify(saved);

  async function* runs(): AsyncIterable<[ReportedJob, Run]> {
    for (let round = 0; hands.some(({ scenarios }) => round < scenarios.length); round++) {
      for (const { shard, scenarios } of hands) {
        const parts = scenarios[round] ?? [];
        for (const saved of parts) {
          const { stem, evidence, ...run } = shard.read<SavedRun>(saved);
          // These become the names of files, and must not lead out of --out.
          for (const name of [stem, ...evidence.map(([name]) => name)]) fileName.parse(name);
          yield [
            { stem, isLast: saved === parts.at(-1) },
            { ...run, evidence: new Map(evidence) },
          ];
        }
      }
    }
  }
  return { report: shards[0].content(runContent).report, runs: runs() };
}
