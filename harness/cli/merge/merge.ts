import { printable } from '../../../reports/text/printable.ts';
import { noteOnBuild, readShardSet, type ShardSet } from '../../parallel/shards/shard-set.ts';
import { explorationOf } from '../../tools/explore/shard.ts';
import { type ExitCode, NothingRan, type Streams } from '../output/command.ts';
import type { GithubFlags } from '../output/github-annotations.ts';
import { OutputFolder } from '../output/output-folder.ts';
import { reportExploration } from '../output/report-exploration.ts';
import { reportRuns } from '../run/report-runs.ts';
import { runsOf } from '../run/shard.ts';
import { mergeTune } from '../tune/merge.ts';

export interface MergeFlags extends GithubFlags {
  readonly out?: string;
  readonly json?: true;
  readonly verbose?: boolean;
  readonly workers?: number;
}

/** Reports, writes and exits as the unsharded command would. */
export async function mergeShards(folders: readonly string[], flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  const shards = readShardSet(folders);
  const note = noteOnBuild(shards);
  if (note) streams.stderr.write(`note: ${printable(note)}\n`);
  const merge = { run: mergeRun, explore: mergeExplore, tune: mergeTune }[shards[0].record.command];
  return merge(shards, flags, streams);
}

const folderOf = ({ out }: MergeFlags) => (out === undefined ? undefined : new OutputFolder(out));

async function mergeRun(shards: ShardSet, flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  const { report, runs } = runsOf(shards);
  const compact = !flags.verbose && report.isBrief;
  const code = await reportRuns(runs, streams, {
    ...report,
    compact,
    json: flags.json,
    githubAnnotations: flags.githubAnnotations,
    folder: folderOf(flags),
  });
  if (report.allSkipped) throw new NothingRan(report.environment);
  return code;
}

async function mergeExplore(shards: ShardSet, flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  return reportExploration(explorationOf(shards), streams, { json: flags.json, folder: folderOf(flags) });
}
