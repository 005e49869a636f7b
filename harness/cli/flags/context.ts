import { Command, InvalidArgumentError, Option } from 'commander';
import { formatDuration, parseDuration } from '../../../platform/duration.ts';
import { labelName } from '../../../platform/fields.ts';
import { UsageError } from '../../../platform/problems.ts';
import { wholeNumber } from './counts.ts';

export const CONTEXT_DEFAULTS = { shards: 4, podMemory: '1Gi', startTimeout: 5 * 60_000, deadline: 12 * 3_600_000 };
const MAX_SHARDS = 1000;

export interface ContextFlags {
  readonly context?: string;
  readonly namespace?: string;
  readonly shards?: number;
  readonly image?: string;
  readonly podMemory?: string;
  /** In milliseconds, as is the deadline. */
  readonly startTimeout?: number;
  readonly deadline?: number;
}

const matching = (isValid: (text: string) => boolean, wanted: string) => (text: string) => {
  if (isValid(text)) return text;
  throw new InvalidArgumentError(`Write ${wanted}.`);
};

function parseTime(text: string): number {
  const durationMs = parseDuration(text) ?? 0;
  if (durationMs >= 1000) return durationMs;
  throw new InvalidArgumentError('Write a duration of at least 1s, such as 90s or 2h.');
}

function contextOptions(): Option[] {
  const { shards, podMemory, startTimeout, deadline } = CONTEXT_DEFAULTS;
  const option = <Value>(flags: string, description: string, parse: (text: string) => Value) =>
    new Option(flags, description).argParser(parse).helpGroup('Across a cluster:');
  const context = matching((text) => text !== '', 'the name of a kubeconfig context');
  const namespace = matching((text) => labelName.safeParse(text).success, 'the name of a namespace');
  const image = matching((text) => /^[a-zA-Z0-9][\w.:/@-]*$/.test(text), 'the name of an image');
  const memory = matching((text) => /^[1-9]\d{0,5}[MG]i$/.test(text), 'an amount such as 512Mi or 2Gi');
  return [
    option('--context <name>', 'run the shards as a Kubernetes Job, in this kubeconfig context', context),
    option('--namespace <name>', "where to create the Job (default: the context's)", namespace),
    option('--shards <count>', `how many pods share the work (default: ${shards})`, wholeNumber(1, MAX_SHARDS)),
    option('--image <name>', 'any image with node on its path (default: the base image of --env kind)', image),
    option('--pod-memory <amount>', `memory for each pod (default: ${podMemory})`, memory),
    option(
      '--start-timeout <time>',
      `give up if no pod is running for this long (default: ${formatDuration(startTimeout)})`,
      parseTime,
    ),
    option('--deadline <time>', `how long a Job may take (default: ${formatDuration(deadline)})`, parseTime),
  ];
}

export function addContextFlags(command: Command): Command {
  for (const option of contextOptions()) command.addOption(option);
  return command;
}

export function checkContextFlags(command: Command): void {
  const flags = command.opts();
  if (flags.context === undefined) {
    const given = contextOptions().find((option) => flags[option.attributeName()] !== undefined);
    if (given) throw new UsageError(`${given.long} needs --context`);
    return;
  }
  const refusal = (reason: string) => new UsageError(`--context cannot go with ${reason}`);
  if (flags.shard) throw refusal('--shard: it runs every shard, and --shards says how many');
  if (flags.env === 'kind') throw refusal('--env kind: its pods run sim');
  if (flags.allowSource) throw refusal('--allow-source: scripts would reach your data sources from the cluster');
}

/** The command as it was typed, less the options that say where it runs and reports. `extra` are options to add. */
export function argumentsForPod(command: Command, extra: readonly string[]): string[] {
  const dropped = ['--out', '--json', '--verbose', '--workers', ...contextOptions().map(({ long }) => long)];
  const kept: string[] = [];
  // Parsed again, because the command holds only what its parsers made of each value.
  const parser = new Command();
  for (const option of command.options) {
    parser.addOption(new Option(option.flags)).on(`option:${option.name()}`, (value?: string) => {
      if (!dropped.includes(option.long)) kept.push(`${option.long}${value == null ? '' : `=${value}`}`);
    });
  }
  parser.parseOptions(command.parent?.args.slice(1) ?? []);
  return [command.name(), ...kept, ...extra, '--', ...command.args];
}
