import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { timelineCsv } from '../run/timeline-csv.ts';
import { csvRow } from './csv.ts';

test.each([
  ['=1+1', "'=1+1"],
  ['  @SUM(1)', "'  @SUM(1)"],
  ['-2+3', "'-2+3"],
  ['a;+1', "a;'+1"],
  ['\t=1', '\\u0009=1'],
  ['{"a":{"b":-1}}', '{"a":{"b":-1}}'],
  [-0.5, '-0.5'],
  [false, 'false'],
])('%j is written as %j', (cell, text) => {
  expect(parse(csvRow([cell, null]))).toEqual([[text, '']]);
});

test('a timeline has a column for each pod, which is empty while the pod is no member', () => {
  const rule = { namespace: 'default', route: 'chat', rule: 0 };
  const timeline = [
    { ...rule, atSeconds: 10, annotation: null, weights: { 'a-0': 100 }, capacityReduction: 0 },
    { ...rule, atSeconds: 20, annotation: '{"a":1,"b":2}', weights: { 'a-0': 0, 'a-1': 100 }, capacityReduction: 5 },
  ];
  expect([...timelineCsv(timeline)]).toEqual([
    'atSeconds,namespace,route,rule,capacityReduction,a-0,a-1,annotation\n',
    '10,default,chat,0,0,100,,\n',
    '20,default,chat,0,5,0,100,"{""a"":1,""b"":2}"\n',
  ]);
});
