import { createRequire } from 'node:module';
import { type Position, PromqlError } from './error.ts';

/** A regular expression that must match the whole of a text. */
export interface Regex {
  readonly groupsByName: ReadonlyMap<string, number>;
  /** The text of each group, the whole match first, or undefined when it does not match. */
  match(text: string): readonly string[] | undefined;
}

/** Plain text, perhaps followed by `.*`. */
const PLAIN_CHOICE = /^[\w:/ -]*(\.\*)?$/;

export function compileRegex(pattern: string, position: Position): Regex {
  const choices = pattern.split('|');
  return choices.every((choice) => PLAIN_CHOICE.test(choice)) ? plainRegex(choices) : fullRegex(pattern, position);
}

function plainRegex(choices: readonly string[]): Regex {
  const whole = new Set(choices);
  const prefixes = choices.filter((choice) => choice.endsWith('.*')).map((choice) => choice.slice(0, -2));
  return {
    groupsByName: new Map(),
    match: (text) => (whole.has(text) || prefixes.some((prefix) => text.startsWith(prefix)) ? [text] : undefined),
  };
}

/** RE2 takes linear time on any pattern. As in Prometheus 3, a dot also matches a line break. */
function fullRegex(pattern: string, position: Position): Regex {
  // Loading it would slow every start, and the analyzer's own patterns are all plain.
  const { RE2JS, RE2JSException }: typeof import('re2js') = createRequire(import.meta.url)('re2js');
  try {
    const regex = RE2JS.compile(pattern, RE2JS.DOTALL);
    return {
      groupsByName: new Map(Object.entries<number>(regex.namedGroups())),
      match(text) {
        const matcher = regex.matcher(text);
        if (!matcher.matches()) return undefined;
        return Array.from({ length: regex.groupCount() + 1 }, (_, group) => matcher.group(group) ?? '');
      },
    };
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw new PromqlError(`invalid regular expression ${JSON.stringify(pattern)}: ${error.message}`, position);
  }
}
