import * as z from 'zod';
import type { DiffDetail } from '../../../reports/diff/result.ts';
import { printable } from '../../../reports/text/printable.ts';
import { part } from '../../parallel/shards/record.ts';
import { noteOnBuild, readShardSet, type ShardSet } from '../../parallel/shards/shard-set.ts';
import { explorationOf } from '../../tools/explore/shard.ts';
import { type ExitCode, NothingRan, type Streams } from '../output/command.ts';
import { reportDiff } from '../output/report-diff.ts';
import { reportExploration } from '../output/report-exploration.ts';
import { Reporter, type ReportFlags } from '../output/reporter.ts';
import { reportRuns } from '../run/report-runs.ts';
import { runsOf } from '../run/shard.ts';
import { mergeTune } from '../tune/merge.ts';

export interface MergeFlags extends ReportFlags {
  readonly workers?: number;
}

/** Reports, writes and exits as the unsharded command would. */
export async function mergeShards(folders: readonly string[], flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  const shards = readShardSet(folders);
  const note = noteOnBuild(shards);
  if (note) streams.stderr.write(`note: ${printable(note)}\n`);
  const merge = { run: mergeRun, explore: mergeExplore, tune: mergeTune, diff: mergeDiff }[shards[0].record.command];
  return merge(shards, flags, streams);
}

async function mergeRun(shards: ShardSet, flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  const { report, runs } = runsOf(shards);
  const compact = !flags.verbose && report.isBrief;
  const code = await reportRuns(runs, new Reporter(streams, flags), { ...report, compact });
  if (report.allSkipped) throw new NothingRan(report.environment);
  return code;
}

async function mergeExplore(shards: ShardSet, flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  return reportExploration(explorationOf(shards), new Reporter(streams, flags));
}

const diffContent = z.object({
  heading: z.object({
    before: z.string(),
    after: z.string(),
    tolerance: z.object({ percent: z.number(), points: z.number(), cost: z.number().optional() }),
  }),
  scenarios: z.array(part),
});

function mergeDiff(shards: ShardSet, flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  const dealt = shards.flatMap((shard) =>
    shard.content(diffContent).scenarios.map((saved, round) => {
      shard.verify(saved);
      return { round, detail: shard.read<DiffDetail>(saved) };
    }),
  );
  const details = dealt.sort((a, b) => a.round - b.round).map(({ detail }) => detail);
  return reportDiff(shards[0].content(diffContent).heading, details, new Reporter(streams, flags));
}
