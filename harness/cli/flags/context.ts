import type { Command } from 'commander';
import { formatDuration } from '../../../platform/duration.ts';
import { UsageError } from '../../../platform/problems.ts';
import { flagOf } from '../../../platform/wording.ts';
import type { Shard } from '../../parallel/shards/shard.ts';
import type { ReportFlags } from '../output/reporter.ts';
import { type FlagsOf, option, under } from './options.ts';
import { matching, parseNamespace, parseTime, wholeNumber } from './values.ts';

export const CONTEXT_DEFAULTS = { shards: 4, podMemory: '1Gi', startTimeout: 5 * 60_000, deadline: 12 * 3_600_000 };
const MAX_SHARDS = 1000;

const { shards, podMemory, startTimeout, deadline } = CONTEXT_DEFAULTS;
const parseContext = matching((text) => text !== '', 'the name of a kubeconfig context');
const parseImage = matching((text) => /^[a-zA-Z0-9][\w.:/@-]*$/.test(text), 'the name of an image');
const parseMemory = matching((text) => /^[1-9]\d{0,5}[MG]i$/.test(text), 'an amount such as 512Mi or 2Gi');

/** Its times are in milliseconds. */
export const CONTEXT_OPTIONS = under('Across a cluster:', {
  context: option('<name>', 'run the shards as a Kubernetes Job, in this kubeconfig context', parseContext),
  namespace: option('<name>', "where to create the Job (default: the context's)", parseNamespace),
  shards: option('<count>', `how many pods share the work (default: ${shards})`, wholeNumber(1, MAX_SHARDS)),
  image: option('<name>', 'any image with node on its path (default: the base image of --env kind)', parseImage),
  podMemory: option('<amount>', `memory for each pod (default: ${podMemory})`, parseMemory),
  startTimeout: option(
    '<time>',
    `give up if no pod is running for this long (default: ${formatDuration(startTimeout)})`,
    parseTime,
  ),
  deadline: option('<time>', `how long a Job may take (default: ${formatDuration(deadline)})`, parseTime),
});

/** Those of a command whose work can be divided among threads, shards or pods. */
export interface ShardFlags extends ReportFlags, Partial<FlagsOf<typeof CONTEXT_OPTIONS>> {
  readonly workers?: number;
  readonly shard?: Shard;
}

export function checkContextFlags(command: Command): void {
  const flags = command.opts();
  if (flags.context === undefined) {
    const given = Object.keys(CONTEXT_OPTIONS).find((name) => name in flags);
    if (given) throw new UsageError(`${flagOf(given)} needs --context`);
    return;
  }
  const refusal = (reason: string) => new UsageError(`--context cannot go with ${reason}`);
  if (flags.shard) throw refusal('--shard: it runs every shard, and --shards says how many');
  if (flags.env === 'kind') throw refusal('--env kind: its pods run sim');
  if (flags.allowSource) throw refusal('--allow-source: scripts would reach your data sources from the cluster');
}
