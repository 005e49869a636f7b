import { printableLines } from './printable.ts';

const INDENT = '    ';
/** A sample of Prometheus's, which would take four lines. */
const SAMPLE = /\[\n +([\d.]+),\n +("[^"\n]*")\n +\]/g;

/** The objects as `kubectl get -o json` prints them, in pieces. */
export function* kubeList(items: readonly object[]): Generator<string> {
  yield `{\n${INDENT}"apiVersion": "v1",\n${INDENT}"items": [`;
  for (const [index, item] of items.entries()) {
    const lines = printableLines(JSON.stringify(item, null, INDENT).replace(SAMPLE, '[$1, $2]')).split('\n');
    yield `${index > 0 ? ',' : ''}${lines.map((line) => `\n${INDENT}${INDENT}${line}`).join('')}`;
  }
  yield `\n${INDENT}],\n${INDENT}"kind": "List",\n${INDENT}"metadata": {\n${INDENT}${INDENT}"resourceVersion": ""\n${INDENT}}\n}\n`;
}
