import type { Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { countUpTo } from './counts.ts';

export const DEFAULT_PARALLEL = 2;
const MAX_PARALLEL = 999;

export interface KindFlags {
  readonly keep?: true;
  readonly analyzerManifests?: string;
  readonly parallel?: number;
}

export function addKindFlags(command: Command): Command {
  return command
    .optionsGroup('With --env kind:')
    .option('--keep', 'keep the cluster and namespaces, for inspection and reuse')
    .option('--analyzer-manifests <file>', 'deploy the analyzer in this file instead of ours')
    .option(
      '--parallel <count>',
      `how many scenarios to run at once (default: ${DEFAULT_PARALLEL})`,
      countUpTo(MAX_PARALLEL),
    );
}

export function checkKindFlags(
  flags: KindFlags & { readonly env: string; readonly policy: string; readonly workers?: number },
): void {
  if (flags.env === 'kind' && flags.workers)
    throw new UsageError('--workers cannot go with --env kind; use --parallel');
  const values = {
    '--keep': flags.keep,
    '--analyzer-manifests': flags.analyzerManifests,
    '--parallel': flags.parallel,
  };
  const given = Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : [flag]));
  if (flags.env !== 'kind' && given.length > 0) {
    throw new UsageError(`${given.join(' and ')} ${given.length > 1 ? 'need' : 'needs'} --env kind`);
  }
  if (flags.analyzerManifests === '') throw new UsageError('--analyzer-manifests needs the name of a file');
  if (flags.analyzerManifests !== undefined && flags.policy !== 'analyzer') {
    throw new UsageError(`--analyzer-manifests cannot go with --policy ${flags.policy}, which runs no analyzer`);
  }
}
