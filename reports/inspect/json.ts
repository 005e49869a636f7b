import { printableLines } from '../text/printable.ts';
import type { InspectResult } from './result.ts';

const indented = (value: unknown, indent: string) =>
  printableLines(JSON.stringify(value, null, 2)).replaceAll('\n', `\n${indent}`);

/** The result in pieces, because that of a large cluster could outgrow the longest string. */
export function* inspectionJson({ version, routes, ...rest }: InspectResult): Generator<string> {
  yield `{\n  "version": ${version},\n  "routes": [`;
  for (const [index, route] of routes.entries()) yield `${index > 0 ? ',' : ''}\n    ${indented(route, '    ')}`;
  yield `\n  ],${indented(rest, '').slice('{'.length)}\n`;
}
