import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { packagePath } from '../../../platform/installation.ts';
import { inScratch } from '../../../platform/scratch.ts';
import { writeFolder } from '../../parallel/jobs/archive.ts';
import { OUT_FOLDER } from '../../parallel/jobs/protocol.ts';
import { SHARD_RECORD } from '../../parallel/shards/record.ts';
import { argumentsForPod } from '../flags/context.ts';
import { type MergeFlags, mergeShards } from '../merge/merge.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { ContextJobs, coresOf, type JobFlags, readInputs, shardCountOf } from './jobs.ts';

interface Shardable {
  /** All that the command reads. */
  readonly files: readonly string[];
  /** More shards than this would have nothing to do. */
  readonly pieces: number;
}

/** Runs a command's shards in a cluster and merges them here, so it reports, writes and exits as it would alone. */
export async function runShardsInContext(
  command: Command,
  { files, pieces }: Shardable,
  streams: Streams,
): Promise<ExitCode> {
  const flags = command.optsWithGlobals<JobFlags & MergeFlags>();
  const count = shardCountOf(flags, pieces);
  const workers = command.options.some(({ long }) => long === '--workers') ? [`--workers=${coresOf(flags)}`] : [];
  const commands = Array.from({ length: count }, (_, index) => [
    packagePath('dist/weighbridge.js'),
    ...argumentsForPod(command, [...workers, `--shard=${index + 1}/${count}`, `--out=${OUT_FOLDER}`]),
  ]);
  const folders = command.args.filter((path) => statSync(path).isDirectory()).map((path) => resolve(path));
  const work = { commands, workingFolder: process.cwd(), folders, inputs: readInputs(files) };

  return inScratch('shards', async (scratch) => {
    const folderOf = (index: number) => join(scratch, String(index + 1));
    const jobs = new ContextJobs(flags, streams.stderr);
    await jobs.run(command.name(), work, SHARD_RECORD, (written, index) => writeFolder(folderOf(index), written));
    return mergeShards([...commands.keys()].map(folderOf), flags, streams);
  });
}
