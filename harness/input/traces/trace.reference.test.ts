import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { sharedPath } from '../../../testing/shared.ts';
import { readTrace } from '../../../testing/traces/read-trace.ts';

test('the real Azure trace reads as csv-parse and Date read it, to the microsecond', () => {
  const path = sharedPath('data/traces/azure2023_conv.csv');
  const records = parse(readFileSync(path), { from_line: 2 });
  const microsecondsOf = (time) => Date.parse(`${time.slice(0, 19)}Z`) * 1000 + Number(time.slice(20, 26));
  const start = microsecondsOf(records[0][0]);
  const { summary, rows } = readTrace(path);
  expect(summary).toMatchObject({ format: 'azure', rows: 19_366, spanMs: 3_501_721.937, notes: [] });
  expect(rows).toEqual(
    records.map(([time, prompt, output]) => [(microsecondsOf(time) - start) / 1000, +prompt, +output]),
  );
});

test('the real Mooncake trace keeps the order within its clumps', () => {
  const path = sharedPath('data/traces/mooncake_conversation.jsonl');
  const records = readFileSync(path, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { summary, rows } = readTrace(path);
  expect(summary).toMatchObject({ format: 'mooncake', rows: 12_031, spanMs: 3_536_999, notes: [] });
  expect(rows).toEqual(records.map((record) => [record.timestamp, record.input_length, record.output_length]));
});
