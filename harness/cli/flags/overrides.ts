import { type Command, InvalidArgumentError } from 'commander';

/** `--set` and `--var` as typed, in order. */
export interface OverrideFlags {
  readonly set?: readonly string[];
  readonly var?: readonly string[];
}

export function addOverrideFlags(command: Command): Command {
  command.option(
    '--set <key=value>',
    'replace a value of the scenario, such as duration=5m (repeatable)',
    addAssignment,
  );
  return addVarFlag(command);
}

export function addVarFlag(command: Command): Command {
  return command.option('--var <name=value>', 'fill a placeholder in the manifests (repeatable)', addVar);
}

export function overridesOf(flags: OverrideFlags): { set: string[]; vars: Record<string, string> } {
  const pairs = (flags.var ?? []).map((text) => [text.slice(0, text.indexOf('=')), text.slice(text.indexOf('=') + 1)]);
  return { set: [...(flags.set ?? [])], vars: Object.fromEntries(pairs) };
}

function addAssignment(text: string, earlier: readonly string[] = []): string[] {
  if (text.indexOf('=') < 1) throw new InvalidArgumentError('Write a name, then "=", then a value.');
  return [...earlier, text];
}

/** A value that a later one replaces is never read, so it would reach a replay command unsearched. */
function addVar(text: string, earlier: readonly string[] = []): string[] {
  const others = earlier.filter((other) => other.split('=')[0] !== text.split('=')[0]);
  return addAssignment(text, others);
}
