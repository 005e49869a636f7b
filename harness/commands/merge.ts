import type { Command } from 'commander';
import { explorationOf } from '../shards/explore-shard.ts';
import { runsOf } from '../shards/run-shard.ts';
import { readShardSet, type ShardSet } from '../shards/shard-set.ts';
import type { ExitCode, Streams } from './command.ts';
import { addWorkersFlag } from './flags/workers.ts';
import type { GithubFlags } from './output/github-annotations.ts';
import { OutputFolder } from './output/output-folder.ts';
import { reportExploration } from './output/report-exploration.ts';
import { nothingRan, reportRuns } from './output/report-runs.ts';
import { mergeTune } from './tune/merge.ts';

const EXAMPLES = `
Examples:
  weighbridge merge shards/* --out results
  weighbridge merge first-half second-half --json

A shard is made by adding --shard I/N --out FOLDER to run, explore or tune.`;

export interface MergeFlags extends GithubFlags {
  readonly out?: string;
  readonly json?: boolean;
  readonly verbose?: boolean;
  readonly workers?: number;
}

export function configure(command: Command): void {
  command
    .argument('<folders...>', 'the --out folder of every shard')
    .option('--out <folder>', 'write the files of the unsharded command there')
    .option('--json', 'print the result as JSON, and the report on standard error')
    .option('--verbose', 'report as the command does with --verbose, and show the stack trace of an error');
  addWorkersFlag(command, "how many of tune's remaining runs to do at once").addHelpText('after', EXAMPLES);
}

export function execute(command: Command, streams: Streams): Promise<ExitCode> {
  return mergeShards(command.args, command.optsWithGlobals<MergeFlags>(), streams);
}

/** Reports, writes and exits as the unsharded command would. */
export async function mergeShards(folders: readonly string[], flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  const shards = readShardSet(folders);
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
  if (report.allSkipped) throw nothingRan(report.environment);
  return code;
}

async function mergeExplore(shards: ShardSet, flags: MergeFlags, streams: Streams): Promise<ExitCode> {
  return reportExploration(explorationOf(shards), streams, { json: flags.json, folder: folderOf(flags) });
}
