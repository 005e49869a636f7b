import type { Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { shown, unknownWord } from '../../../platform/wording.ts';
import { scriptSources } from '../../input/scenario/data-sources.ts';
import type { Scenario } from '../../model/scenario.ts';
import { collect } from './repeatable.ts';

/** A flag and never a key of a file, so that only whoever runs a scenario can point its script at a real server. */
export interface SourceFlags {
  readonly allowSource?: readonly string[];
}

export function addSourceFlag(command: Command): Command {
  return command.option(
    '--allow-source <name>',
    "let custom scripts query this data source's real endpoint (repeatable)",
    collect,
  );
}

export function checkSourceEnvironment({ allowSource, env }: SourceFlags & { readonly env: string }): void {
  if (allowSource && env === 'kind') {
    throw new UsageError(
      '--allow-source cannot go with --env kind: no endpoint or password of yours enters the cluster',
    );
  }
}

export function checkSourceNames(scenarios: readonly Scenario[], { allowSource }: SourceFlags): void {
  if (!allowSource) return;
  const known = [...new Set(scenarios.flatMap(scriptSources).map(({ name }) => name))];
  const unknown = allowSource.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const reason =
    known.length > 0
      ? unknownWord('data source', unknown, known)
      : `no scenario gives a custom script a data source named ${shown(unknown)}`;
  throw new UsageError(`--allow-source: ${reason}`);
}

/** Only those that this scenario has, since its replay command would be refused with any other. */
export function sourcesAllowedIn(scenario: Scenario, { allowSource = [] }: SourceFlags): string[] {
  return [...new Set(allowSource)].filter((name) => scriptSources(scenario).some((source) => source.name === name));
}
