import { availableParallelism } from 'node:os';
import { Option } from 'commander';
import { parseShard, refuseValue, wholeNumber } from './values.ts';

const MAX_WORKERS = 256;

/** One option of a command. Its key in the command's table names it: `gpusPerPod` is `--gpus-per-pod`. */
class Flag<Value> {
  /** Only a type: what the command gets, which includes `undefined` where it may be left out. */
  declare readonly value: Value;

  constructor(readonly optionOf: (long: string) => Option) {}

  default(value: NonNullable<Value>): Flag<NonNullable<Value>> {
    return new Flag((long) => this.optionOf(long).default(value));
  }

  required(): Flag<NonNullable<Value>> {
    return new Flag((long) => this.optionOf(long).makeOptionMandatory());
  }

  notWith(...names: string[]): Flag<Value> {
    return new Flag((long) => this.optionOf(long).conflicts(names));
  }
}

export type Options = Readonly<Record<string, Flag<unknown>>>;
export type FlagsOf<Table extends Options> = { readonly [Name in keyof Table]: Table[Name]['value'] };

export const flag = (help: string) => new Flag<true | undefined>((long) => new Option(long, help));

/** `takes` stands for its value in the help, such as `<count>`. */
export const option = <Value = string>(
  takes: string,
  help: string,
  parse: (text: string, earlier: never) => Value = (text) => text as Value,
) =>
  new Flag<Value | undefined>((long) =>
    new Option(`${long} ${takes}`, help).argParser(parse as (text: string) => Value),
  );

export const choice = <const Value extends string>(takes: string, help: string, choices: readonly Value[]) =>
  new Flag<Value | undefined>((long) => new Option(`${long} ${takes}`, help).choices(choices));

/** The same options, under a heading of their own in the help. */
export function under<Table extends Options>(heading: string, table: Table): Table {
  const grouped = ({ optionOf }: Flag<unknown>) => new Flag((long) => optionOf(long).helpGroup(heading));
  return Object.fromEntries(Object.entries(table).map(([name, one]) => [name, grouped(one)])) as Table;
}

// The options that several commands have.
export const JSON_OPTION = flag('print the result as JSON, and the report on standard error');
export const SHARD_OPTION = option('<i/n>', 'run only shard i of n, counting from 1', parseShard);
export const FAIL_ON_OPTION = choice('<severity>', 'the lowest severity that gives exit 1', ['error', 'warning']);

export const OVERRIDES = {
  set: option('<key=value>', 'replace a value of the scenario, such as duration=5m (repeatable)', addAssignment),
  var: option('<name=value>', 'fill a placeholder in the manifests (repeatable)', addVar),
};
export type OverrideFlags = Partial<FlagsOf<typeof OVERRIDES>>;

export const workersOption = (what = 'how many runs to do at once', usual = 'one for each core') =>
  option('<count>', `${what} (default: ${usual})`, wholeNumber(1, MAX_WORKERS));

export const workerCountOf = ({ workers }: { readonly workers?: number }) => workers ?? availableParallelism();

export function overridesOf(flags: OverrideFlags): { set: string[]; vars: Record<string, string> } {
  const pairs = (flags.var ?? []).map((text) => [text.slice(0, text.indexOf('=')), text.slice(text.indexOf('=') + 1)]);
  return { set: [...(flags.set ?? [])], vars: Object.fromEntries(pairs) };
}

function addAssignment(text: string, earlier: readonly string[] = []): string[] {
  if (text.indexOf('=') < 1) refuseValue('Write a name, then "=", then a value.');
  return [...earlier, text];
}

/** A value that a later one replaces is never read, so it would reach a replay command unsearched. */
function addVar(text: string, earlier: readonly string[] = []): string[] {
  const others = earlier.filter((other) => other.split('=')[0] !== text.split('=')[0]);
  return addAssignment(text, others);
}
