import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runCases } from '../testing/case-file.ts';

const fixtures = new URL('../fixtures/', import.meta.url);

test.each(readdirSync(fixtures))('%s', (file) => {
  const { count, failures } = runCases(file, readFileSync(new URL(file, fixtures), 'utf8'));
  expect(failures.join('\n')).toBe('');
  expect(count).toBeGreaterThan(0);
});

test.each([
  ['depth', ['depth{pod="a"} 3'], 'depth{pod="a"} 2'],
  ['depth', ['{pod="a"} 2'], 'depth{pod="a"} 2'],
  ['depth', [], 'depth{pod="a"} 2'],
  ['depth > 5', ['depth{pod="a"} 2'], 'nothing'],
  ['0 / 0', ['1'], 'NaN'],
  ['depth', ['expect fail msg: broken'], 'depth{pod="a"} 2'],
  ['depth +', ['expect fail msg: broken'], 'the error: unexpected end of the query (column 8 of the query)'],
  ['vector(1) or depth', ['expect ordered', 'depth{pod="a"} 2', '{} 1'], '{} 1; depth{pod="a"} 2'],
])('a wrong case for %s gives the line, the query, the expected and the seen', (query, body, seen) => {
  const lines = [
    'load 10s',
    '  depth{pod="a"} 1 2',
    `eval instant at 10s ${query}`,
    ...body.map((line) => `  ${line}`),
  ];
  expect(runCases('wrong.promql', lines.join('\n')).failures).toEqual([
    `wrong.promql:3  ${query} at 10s\n  expected ${body.join('; ') || 'nothing'}\n  saw ${seen}`,
  ]);
});
