import type { Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { inScratch } from '../../../platform/scratch.ts';
import type { Secrets } from '../../../platform/secrets.ts';
import { identityOf, ShardWriter } from '../../parallel/shards/shard.ts';
import { readShardSet, type ShardSet } from '../../parallel/shards/shard-set.ts';
import type { ShardFlags } from '../flags/context.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { Reporter } from '../output/reporter.ts';

/** Reports, writes and exits as the unsharded command would. */
export type Merge = (shards: ShardSet, flags: ShardFlags, streams: Streams) => Promise<ExitCode>;

/** What `run`, `diff`, `explore` or `tune` is about to do. */
interface Divisible {
  /** The files that its result depends on. */
  readonly inputs: readonly string[];
  readonly secrets: Secrets;
  /** Does the part that `--shard` names, or all of it. With a writer, it leaves that for `merge`. */
  perform(reporter: Reporter, writer: ShardWriter | undefined): Promise<ExitCode>;
  /** Where `--context` is to give each pod one `--shard`. */
  readonly inPods?: {
    /** All that the command reads. */
    readonly files: readonly string[];
    /** More shards than this would have nothing to do. */
    readonly pieces: number;
    readonly merge: Merge;
  };
}

/** Does a command's work whole, as one shard, or as the shards of a Job, which it then merges here. */
export async function drive(command: Command, streams: Streams, work: Divisible): Promise<ExitCode> {
  const { inputs, secrets, perform, inPods } = work;
  const flags = command.optsWithGlobals<ShardFlags>();
  const reporter = new Reporter(streams, flags, secrets);
  if (flags.context === undefined || !inPods) {
    const { shard } = flags;
    const { folder } = reporter;
    const writer =
      shard && folder && new ShardWriter(folder, shard, identityOf(command.name(), flags, inputs), secrets);
    return perform(reporter, writer);
  }
  const { ContextJobs } = await import('./jobs.ts');
  return inScratch('shards', async (scratch) => {
    const folders = await new ContextJobs(flags, inPods.files, streams.stderr).runShards(
      command,
      inPods.pieces,
      scratch,
    );
    return inPods.merge(readShardSet(folders), flags, streams);
  });
}

/** For a command whose shard is of no use alone. */
export function checkShardHasOut({ shard, out }: ShardFlags): void {
  if (shard && out === undefined) throw new UsageError('--shard needs --out, to leave its results for merge');
}
