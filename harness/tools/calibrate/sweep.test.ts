import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { damaged, resultOrRefusal, runs } from '../../../testing/damage.ts';
import type { Given } from './runs.ts';
import { readSweep } from './sweep.ts';

const HEADER = 'concurrency,input_tokens,output_tokens,ttft_ms,tpot_ms';
const PLAIN = `${HEADER}\n4,1024,256,125,15.625\n32,2048,256,1500,62.5\n`;
const ROWS = [
  { concurrency: 4, promptTokens: 1024, outputTokens: 256, ttftMs: 125, gapMs: 15.625 },
  { concurrency: 32, promptTokens: 2048, outputTokens: 256, ttftMs: 1500, gapMs: 62.5 },
];
const IN_SECONDS = '4,1024,256,0.125,0.015625\n32,2048,256,1.5,0.0625';

function read(content: string | Buffer, units?: Given) {
  const file = join(folderWith(), 'sweep.csv');
  writeFileSync(file, content);
  return readSweep([file], units);
}

test.each([
  ['a BOM and CRLF', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`],
  ['UTF-16 and tabs', Buffer.from(`\ufeff${PLAIN.replaceAll(',', '\t')}`, 'utf16le')],
  ['semicolons and decimal commas', PLAIN.replaceAll(',', ';').replaceAll('.', ',').replace('1024', '1.024')],
  ['spaces between thousands', PLAIN.replaceAll(',', ';').replaceAll('.', ',').replace('1500', '1 500,000')],
  ['title rows and blank rows', `Sweep of March,,,,\n\n${PLAIN},,,,\n`],
  ['a Markdown fence', `\`\`\`csv\n${PLAIN}\`\`\`\n`],
  ['a column that says mean', PLAIN.replaceAll('\n', ',mean\n').replace('mean', 'statistic')],
  ['thousands separators', PLAIN.replace('1500', '"1,500.00"').replace('2048', '"2,048"')],
  ['seconds', `Concurrency,ISL,OSL,Time To First Token (s),Inter-Token Latency [sec]\n${IN_SECONDS}`],
  ['microseconds', 'users,promptTokens,outputTokens,TTFT (µs),itlUs\n4,1024,256,125000,15625\n32,2048,256,1.5e6,62500'],
  [
    "vLLM's totals and percentiles",
    'max_concurrency,completed,total_input_tokens,total_output_tokens,p99_ttft_ms,median_ttft_ms,mean_ttft_ms,mean_itl_ms,mean_tpot_ms\n' +
      '4,10,10240,2560,900,90,125,14,15.625\n32,100,204800,25600,9000,900,1500,60,62.5',
  ],
  [
    "GuideLLM's means",
    'Successful Request concurrency mean,Successful Prompt token count mean,Successful Output token count mean,' +
      'Successful Time to first token ms mean,Successful Time per output token ms mean,Successful Inter token latency ms mean\n' +
      '3.97,1024.2,256,125,16,15.625\n31.6,2047.9,256,1500,68,62.5',
  ],
])('reads a sheet with %s', (_, content) => {
  expect(read(content)).toMatchObject({ rows: ROWS, notes: [] });
});

test('says how it read a header with no unit', () => {
  const { rows, notes } = read(`concurrency,ISL,OSL,TTFT,TPOT\n${IN_SECONDS}`);
  expect(rows).toMatchObject(ROWS);
  expect(notes).toEqual([expect.stringMatching(/"TPOT".* in s,/), expect.stringMatching(/"TTFT".* in s,/)]);
});

test('asks for a flag where two units are plausible', () => {
  const sheet = 'concurrency,ISL,OSL,ttft_s,TPOT\n4,1024,256,5,1.5';
  expect(() => read(sheet)).toThrow(/:1: TPOT: names no unit, and its values could be in s or ms; .*--gap-unit/);
  expect(read(sheet, { gap: 's' }).rows).toMatchObject([{ gapMs: 1500 }]);
});

test.each([
  [`${HEADER}\n${IN_SECONDS}`, /tpot_ms: has values that no server gives in ms; are they in s\?/],
  [PLAIN.replace('ttft_ms', 'p99_ttft_ms'), /:1: has no column for the mean time to first token/],
  [PLAIN.replace('tpot_ms', 'tpot_ms,TPOT (s)'), /tpot_ms: means the same as the column "TPOT \(s\)"/],
  [`${HEADER}\n4,1024,256,125,15.625`.replaceAll(',', ';'), /:2: tpot_ms: "15.625" may have a decimal mark/],
  [PLAIN.replace('256', '1'), /:2: output_tokens: must be from 2/],
  [`1,512,256,50,9\n${PLAIN}`, /:1: looks like a run, but the header is only at line 2/],
  [`run,${HEADER}\na,4,1024,256,125,15\nAverage,4,1024,256,125,15`, /:3: is a row of "Average", not a run/],
  [HEADER, /has no rows/],
  ['', /is empty/],
])('refuses %j', (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test('refuses a sheet over its limits', () => {
  expect(() => read('x'.repeat(16 * 2 ** 20 + 1))).toThrow('is larger than the limit of 16 MiB');
  expect(() => read('gap,'.repeat(200_000))).toThrow(':1: has over 5000 columns');
});

test('a damaged sheet gives sound rows or a located error', () => {
  const file = join(folderWith(), 'sweep.csv');
  const sheets = damaged(
    PLAIN,
    PLAIN.replaceAll(',', ';').replaceAll('.', ','),
    `users,ISL,OSL,TTFT,TPOT\n${IN_SECONDS}`,
  );
  fc.assert(
    fc.property(sheets, (sheet) => {
      writeFileSync(file, sheet);
      const rows = resultOrRefusal(() => readSweep([file]))?.rows ?? [];
      return rows.flatMap(({ file, ...row }) => Object.values(row)).every((value) => value > 0 && value < Infinity);
    }),
    runs(200),
  );
});
