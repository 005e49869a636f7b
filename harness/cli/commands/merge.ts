import type { Command } from 'commander';
import { addWorkersFlag } from '../flags/counts.ts';
import { type MergeFlags, mergeShards } from '../merge/merge.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';

const EXAMPLES = `
Examples:
  weighbridge merge shards/* --out results
  weighbridge merge first-half second-half --json

A shard is made by adding --shard I/N --out FOLDER to run, diff, explore or tune.`;

export const VERDICT_FILES = [...REPORT_FILES, 'candidates.csv'];

export function configure(command: Command): void {
  command
    .argument('<folders...>', 'the --out folder of every shard')
    .option('--out <folder>', 'write the merged reports to this folder')
    .option('--json', 'print the result as JSON, and the report on standard error')
    .option('--verbose', 'print the verbose report, and stack traces');
  addWorkersFlag(command, "how many of tune's remaining runs to do at once").addHelpText('after', EXAMPLES);
}

export function execute(command: Command, streams: Streams): Promise<ExitCode> {
  return mergeShards(command.args, command.optsWithGlobals<MergeFlags>(), streams);
}
