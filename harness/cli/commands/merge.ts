import { Argument, type Command } from 'commander';
import { notesOnBuild, readShardSet } from '../../parallel/shards/shard-set.ts';
import type { ShardFlags } from '../flags/context.ts';
import { flag, JSON_OPTION, option, workersOption } from '../flags/options.ts';
import { type ExitCode, type Streams, writeLines } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';
import { mergeRun } from '../run/shard.ts';
import { mergeTune } from '../tune/sweep.ts';
import { mergeDiff } from './diff.ts';
import { mergeExplore } from './explore.ts';

export const EXAMPLES = `
Examples:
  weighbridge merge shards/* --out results
  weighbridge merge first-half second-half --json

A shard is made by adding --shard I/N --out FOLDER to run, diff, explore or tune.`;

const MERGES = { run: mergeRun, explore: mergeExplore, tune: mergeTune, diff: mergeDiff };

export const VERDICT_FILES = [...REPORT_FILES, 'candidates.csv'];

export const ARGUMENT = new Argument('<folders...>', 'the --out folder of every shard');

export const OPTIONS = {
  out: option('<folder>', 'write the merged reports to this folder'),
  json: JSON_OPTION,
  verbose: flag('print the verbose report, and stack traces'),
  workers: workersOption("how many of tune's remaining runs to do at once"),
};

export function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const shards = readShardSet(command.args);
  writeLines(streams.stderr, notesOnBuild(shards), 'note: ');
  return MERGES[shards[0].record.command](shards, command.optsWithGlobals<ShardFlags>(), streams);
}
