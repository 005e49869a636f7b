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

/** A counted repeat, an escape, a class, or any one character. */
const PIECE = /\{(\d+)(?:,(\d*))?\}|\\Q.*?(?:\\E|$)|\\[pPx]\{\w*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]?|./gs;
/** RE2's own bound lets a pattern through that takes gigabytes to compile. */
const MAX_REPEATED_PIECES = 20_000;
const MAX_QUOTED_CHARACTERS = 200;

export function compileRegex(pattern: string, position?: Position): Regex {
  const choices = pattern.split('|');
  return choices.every((choice) => PLAIN_CHOICE.test(choice)) ? plainRegex(choices) : fullRegex(pattern, position);
}

export function faultOfRegex(pattern: string): string | undefined {
  try {
    compileRegex(pattern);
    return undefined;
  } catch (error) {
    if (error instanceof PromqlError) return error.message;
    throw error;
  }
}

const GROUP_REFERENCE = /\$(?:\$|\{([\p{L}\p{Nd}_]+)\}|([\p{L}\p{Nd}_]+))/gu;

/** Gives the pieces of a replacement. As in Go, `$1x` names a group called 1x, and a group that does not exist is empty. */
export function compileTemplate(template: string, regex: Regex): (groups: readonly string[]) => string[] {
  const parts: (string | number)[] = [];
  let end = 0;
  for (const { 0: reference, 1: braced, 2: bare, index } of template.matchAll(GROUP_REFERENCE)) {
    const name = braced ?? bare;
    parts.push(template.slice(end, index));
    end = index + reference.length;
    if (name === undefined) parts.push('$');
    else parts.push(/^(0|[1-9]\d*)$/.test(name) ? Number(name) : (regex.groupsByName.get(name) ?? ''));
  }
  parts.push(template.slice(end));
  return (groups) => parts.map((part) => (typeof part === 'string' ? part : (groups[part] ?? '')));
}

function plainRegex(choices: readonly string[]): Regex {
  const whole = new Set(choices);
  const prefixes = choices.filter((choice) => choice.endsWith('.*')).map((choice) => choice.slice(0, -2));
  return {
    groupsByName: new Map(),
    match: (text) => (whole.has(text) || prefixes.some((prefix) => text.startsWith(prefix)) ? [text] : undefined),
  };
}

/** How many pieces are added when each `x{n}` is written out, as the compiler does. */
function repeatedPieces(pattern: string): number {
  const groupStarts: number[] = [];
  let [size, lastStart, added] = [0, 0, 0];
  for (const [piece, least, most] of pattern.matchAll(PIECE)) {
    if (least === undefined) {
      if (piece === '(') groupStarts.push(size);
      lastStart = (piece === ')' ? groupStarts.pop() : undefined) ?? size;
      size++;
    } else {
      const copies = (size - lastStart) * Math.max(0, Number(most || least) - 1);
      size += copies;
      added += copies;
    }
  }
  return added;
}

function invalid(pattern: string, cause: string, position?: Position): PromqlError {
  const start = pattern.length > MAX_QUOTED_CHARACTERS ? `${pattern.slice(0, MAX_QUOTED_CHARACTERS)}...` : pattern;
  return new PromqlError(`invalid regular expression ${JSON.stringify(start)}: ${cause}`, position);
}

/** RE2 takes linear time on any pattern. As in Prometheus 3, a dot also matches a line break. */
function fullRegex(pattern: string, position?: Position): Regex {
  if (repeatedPieces(pattern) > MAX_REPEATED_PIECES) {
    throw invalid(
      pattern,
      `its counted repeats add more than the limit of ${MAX_REPEATED_PIECES} characters`,
      position,
    );
  }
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
    throw invalid(pattern, error.message, position);
  }
}
