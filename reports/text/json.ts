import { printable, printableLines } from './printable.ts';

/* JSON that a terminal or a CI log can show. What could outgrow the longest string comes in pieces. */

const INDENT = '    ';
/** A sample of Prometheus's, which would take four lines. */
const SAMPLE = /\[\n +([\d.]+),\n +("[^"\n]*")\n +\]/g;

const pretty = (value: unknown, margin = '') =>
  printableLines(JSON.stringify(value, null, 2)).replaceAll('\n', `\n${margin}`);
const unclosed = (fields: object, margin = '') => pretty(fields, margin).slice(0, -`\n${margin}}`.length);

export const wholeJson = (result: object) => `${pretty(result)}\n`;

/** One JSON object a line, each with the version of its format. */
export function* jsonLines(version: number, entries: Iterable<object>): Generator<string> {
  for (const entry of entries) yield `${printable(JSON.stringify({ version, ...entry }))}\n`;
}

/** The result of `run`. Each entry of a timeline takes one line. */
export function* jsonReport({ scenarios, ...run }: { scenarios: readonly { timeline: readonly object[] }[] }) {
  yield `${unclosed(run)},\n  "scenarios": [`;
  for (const [index, { timeline, ...scenario }] of scenarios.entries()) {
    yield `${index > 0 ? ',' : ''}\n    ${unclosed(scenario, '    ')},\n      "timeline": [`;
    for (const [position, entry] of timeline.entries()) {
      yield `${position > 0 ? ',' : ''}\n        ${printable(JSON.stringify(entry))}`;
    }
    yield '\n      ]\n    }';
  }
  yield '\n  ]\n}\n';
}

/** The result of `inspect`, a route at a time. */
export function* inspectionJson({ version, routes, ...rest }: { version: number; routes: readonly object[] }) {
  yield `${unclosed({ version })},\n  "routes": [`;
  for (const [index, route] of routes.entries()) yield `${index > 0 ? ',' : ''}\n    ${pretty(route, '    ')}`;
  yield `\n  ],${pretty(rest).slice('{'.length)}\n`;
}

/** The objects as `kubectl get -o json` prints them, in pieces. */
export function* kubeList(items: readonly object[]): Generator<string> {
  yield `{\n${INDENT}"apiVersion": "v1",\n${INDENT}"items": [`;
  for (const [index, item] of items.entries()) {
    const lines = printableLines(JSON.stringify(item, null, INDENT).replace(SAMPLE, '[$1, $2]')).split('\n');
    yield `${index > 0 ? ',' : ''}${lines.map((line) => `\n${INDENT}${INDENT}${line}`).join('')}`;
  }
  yield `\n${INDENT}],\n${INDENT}"kind": "List",\n${INDENT}"metadata": {\n${INDENT}${INDENT}"resourceVersion": ""\n${INDENT}}\n}\n`;
}
