import { type Command, Option } from 'commander';
import { UsageError } from '../../../platform/problems.ts';

export function addWatchFlag(command: Command): Command {
  const option = new Option('--watch', 'keep going, and run a scenario again when one of its files changes');
  return command.addOption(option.conflicts(['json', 'shard', 'context']));
}

export function checkWatchFlag({ watch, env }: { readonly watch?: true; readonly env: string }): void {
  if (watch && env === 'kind') {
    throw new UsageError('--watch cannot go with --env kind, where each run takes real time; watch on sim');
  }
}
