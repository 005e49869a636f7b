import { printable, printableLines } from './printable.ts';

export const wholeJson = (result: object) => `${printableLines(JSON.stringify(result, null, 2))}\n`;

/** One JSON object a line, each with the version of its format. */
export function* jsonLines(version: number, entries: Iterable<object>): Generator<string> {
  for (const entry of entries) yield `${printable(JSON.stringify({ version, ...entry }))}\n`;
}
