import { isMatch } from 'matcher';
import { UsageError } from '../../../platform/problems.ts';
import { nearest, shown, unknownWord } from '../../../platform/wording.ts';
import { scriptSources } from '../../input/scenario/data-sources.ts';
import type { Scenario } from '../../model/scenario.ts';
import type { RunFlags } from './flags.ts';

export function isChosenBy({ tag: tags, name: patterns }: RunFlags): (scenario: Scenario) => boolean {
  return (scenario) =>
    (tags?.some((tag) => scenario.tags.includes(tag)) ?? true) &&
    (patterns?.some((pattern) => matches(pattern, scenario.name)) ?? true);
}

/** Each filter must match something, or a slip in one would quietly leave scenarios out. */
export function checkFilters(scenarios: readonly Scenario[], flags: RunFlags): void {
  const tags = [...new Set(scenarios.flatMap((scenario) => scenario.tags))].sort();
  const unknownTag = flags.tag?.find((tag) => !tags.includes(tag));
  if (unknownTag !== undefined) throw new UsageError(`--tag: ${unknownWord('tag', unknownTag, tags)}`);

  const names = [...new Set(scenarios.map(({ name }) => name))];
  const unmatched = flags.name?.find((pattern) => !names.some((name) => matches(pattern, name)));
  if (unmatched !== undefined) throw new UsageError(`--name: ${describeUnmatched(unmatched, names)}`);

  if (!scenarios.some(isChosenBy(flags))) {
    throw new UsageError('nothing to run: no scenario matches both --tag and --name; did you mean only one of them?');
  }
}

function describeUnmatched(pattern: string, names: readonly string[]): string {
  const text = pattern.replace(/^\*+|\*+$/g, '');
  const parts = names.flatMap((name) => [name, ...runsOfWords(name)]);
  const part = text === pattern && nearest(text, names) ? undefined : nearest(text, parts);
  if (part === undefined) return unknownWord('scenario', pattern, names);
  return `no scenario is named ${shown(pattern)}; did you mean ${shown(`*${part}*`)}?`;
}

/** For `a-b`: `a`, `a-b` and `b`. */
function runsOfWords(name: string): string[] {
  const words = name.split('-');
  return words.flatMap((_, start) =>
    words.slice(start).map((_, more) => words.slice(start, start + more + 1).join('-')),
  );
}

function matches(pattern: string, name: string): boolean {
  // Only * is special here, and the library would also obey ! and \.
  return isMatch(name, pattern.replace(/[!\\]/g, '\\$&'), { caseSensitive: true });
}

export function checkSourceNames(scenarios: readonly Scenario[], { allowSource }: RunFlags): void {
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
