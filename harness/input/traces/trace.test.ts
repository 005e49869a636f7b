import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { InputError } from '../../../platform/problems.ts';
import { readTrace } from '../../../testing/traces/read-trace.ts';
import { openTrace } from './trace.ts';

const folder = mkdtempSync(join(tmpdir(), 'weighbridge-trace-'));
const path = join(folder, 'trace');
afterAll(() => rmSync(folder, { recursive: true }));

function read(content) {
  writeFileSync(path, content);
  return readTrace(path);
}

function refusalOf(content) {
  try {
    read(content);
  } catch (error) {
    if (error instanceof InputError) return error.message.replaceAll(path, 'trace');
    throw error;
  }
  return 'accepted';
}

const AZURE = 'TIMESTAMP,ContextTokens,GeneratedTokens\n';
const BURST = 'Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n';
const SECONDS = 'Timestamp,Request tokens,Response tokens\n';
const json = (time, prompt, output) =>
  `{"timestamp": ${time}, "input_length": ${prompt}, "output_length": ${output}, "hash_ids": [0, 1]}\n`;
const azure = (first, second) => `${AZURE}"${first}",1200,30\n"${second}",7,1\n`;

const [EARLIER, LATER] = ['2026-03-02T09:00:00Z', '2026-03-02T09:00:01.50025Z'];
const logOf = (line) => `${line(EARLIER, 1200, 30)}\n${line(LATER, 7, 1)}\n`;
const entry = (time, prompt_tokens, completion_tokens) => JSON.stringify({ time, prompt_tokens, completion_tokens });

const PLAIN = `${AZURE}2023-11-16 23:59:59.5000000,1200,30\n2023-11-17 00:00:01.0002500,7,1\n`;
const SAMPLES = {
  'Azure 2023': PLAIN.replaceAll('\n', '\r\n'),
  'Azure 2024': `${AZURE}2024-05-12 00:00:00+00:00,1200,30\n2024-05-12 00:00:01.500250+00:00,7,1\n`,
  BurstGPT: `${BURST}5,ChatGPT,1200,30,1230,API log\n6,GPT-4,9,0,9,API log\n6.50025,GPT-4,7,1,8,API log\n`,
  Mooncake: json(1000, 1200, 30) + json(2500.25, 7, 1),
};

describe('reads the same two requests from', () => {
  test.each(
    Object.entries({
      ...SAMPLES,
      'a byte order mark': `\ufeff${PLAIN}`,
      'UTF-16': Buffer.from(`\ufeff${PLAIN}`, 'utf16le'),
      'a title in Latin-1': Buffer.from(`Requêtes,,\n\n${PLAIN}`, 'latin1'),
      'bare carriage returns, none at the end': PLAIN.trim().replaceAll('\n', '\r'),
      tabs: PLAIN.replaceAll(',', '\t'),
      'semicolons and decimal commas': PLAIN.replaceAll(',', ';').replaceAll('.', ','),
      'blank rows, a comment and a second header': PLAIN.replace('30\n', `30\n\n,,\n# day two\n${AZURE}`),
      'other columns in another order, with quotes':
        'note, Output Length ,INPUT-LENGTH,"Timestamp",more\n"a ""b"", c\nd",30,"1,200.0",0,x\n5" disk,1,7.0,1500.25\n',
      'quotes after spaces, in a comment and before a #':
        'note,timestamp,input_length,output_length\n# on Monday, "fast" mode\n"# a", 0, "1,200.0" ,30\nb,1500.25,7,1\n',
      'UTF-16 with no mark, under a title in Japanese': Buffer.from(`記録\n${PLAIN}`, 'utf16le'),
      'thousands that a later row settles':
        'Timestamp;Request tokens;Response tokens\n1.000;1.200;30\n1.001,50025;7;1\n',
      'decimals that a later row settles': 'Timestamp;Request tokens;Response tokens\n1,125;1200;30\n2,62525;7;1\n',
      'numbers as JSON strings': json('"0"', '"1200"', 30) + json('1.50025e3', 7, 1),
      'zones that differ': azure('2024-05-12T02:00:00+02:00', '2024-05-11T19:00:01.50025-0500'),
      'Z and UTC': azure('2024-05-12T00:00Z', '2024/05/12 00:00:01.50025 UTC'),
      'days first, settled by a later row': azure('12/05/2024 23:59:59', '13/05/2024 00:00:00.50025'),
      'months first, with AM and PM': azure('5/12/2024 11:59:59 PM', '5/13/2024 12:00:00.50025 AM'),
      'dotted dates': azure('31.01.2024 23:59:59', '01.02.2024 00:00:00,50025'),
      'month names': azure('Thu, 29 Feb 2024 23:59:59 GMT', 'March 1, 2024 00:00:00.50025'),
      "a web server's dates": azure('02/Mar/2026:09:00:00 +0000', '02/Mar/2026:10:00:01.50025 +0100'),
      "Kibana's dates": azure('Mar 2, 2026 @ 09:00:00.000', 'Mar 2, 2026 @ 09:00:01.50025'),
      "Go's dates": azure('2026-03-02 09:00:00 +0000 UTC', '2026-03-02 10:00:01.50025 +0100 CET'),
      "kubectl's prefixes": logOf((...row) => `[pod/gateway-0/envoy] ${LATER} ${entry(...row)}`),
      "a node's log file": logOf((...row) => `${LATER} stdout F ${entry(...row)}`),
      'a time beside a nested one': logOf((...row) =>
        entry(...row).replace('{', `{"key": {"created_at": "${EARLIER}"},`),
      ),
      'counts deep inside': logOf((ts, prompt_tokens, completion_tokens) =>
        JSON.stringify({ ts, ai: { proxy: { usage: { prompt_tokens, completion_tokens } } } }),
      ),
      'a page of a list': `{"total": 2, "data": [${entry(EARLIER, 1200, 30)}, ${entry(LATER, 7, 1)}]}`,
      'a date beside a duration': `time_ms,date,isl,osl\n${logOf((...row) => [840, ...row])}`,
      "psql's table": ` ts | isl | osl\n----+-----+----\n${logOf((...row) => row.join(' | '))}(2 rows)\n`,
      'the nulls of a database': `ts,isl,osl\n${EARLIER},\\N,\\N\n${EARLIER},,0\n${logOf((...row) => row)}`,
      'rows in reverse': json(2500.25, 7, 1) + json(1000, 1200, 30),
    }),
  )('%s', (_, content) => {
    expect(read(content).rows).toEqual([
      [0, 1200, 30],
      [1500.25, 7, 1],
    ]);
  });
});

test('the summary names the format and says what was skipped or moved', () => {
  expect(read(`${SECONDS}9,1,1\n0,5,0\n1,5,0\n3,0,5\n4,1,1\n`).summary).toMatchObject({
    format: 'burstgpt',
    rows: 2,
    spanMs: 5000,
    notes: [
      'skipped 2 rows with 0 output tokens, which marks a failure',
      'skipped 1 row with 0 prompt tokens',
      'moved 1 row into time order',
    ],
  });
});

const rowsOf = (header, row) => `${header}\n${Array.from({ length: 10 }, (_, at) => row(at)).join('\n')}`;

test.each([
  [rowsOf('timestamp,input_length,output_length', (at) => `${20 * at},5,5`), [/but not its hash_ids/]],
  [rowsOf('ts_s,isl,osl', (at) => (at < 6 ? `${at},,` : `${at},5,5`)), [/counts for only 4 of 10 requests/]],
  [rowsOf('ts_s,isl,osl', (at) => `${at},5,${at < 6 ? 0 : 5}`), [/counts for only 4 of 10 requests/]],
  [rowsOf('ts,isl,osl', (at) => `2026-03-02 09:0${at >> 2},5,5`), [/only whole minutes/]],
  [rowsOf('ts_s,isl,osl', (at) => (at < 1 ? `${at},,` : `${at},5,5`)), []],
])('doubts %j for %s', (content, doubts) => {
  expect(read(content).summary.doubts.map(({ message }) => message)).toEqual(
    doubts.map((doubt) => expect.stringMatching(doubt)),
  );
});

describe('refuses', () => {
  test.each([
    ['', 'trace: is empty'],
    [AZURE, 'trace: has no requests'],
    ['Title\nTIMESTAMP,ContextTokens\n', 'trace:2: has no column for the output tokens'],
    ['when,in,out\n1,2,3\n', 'name yours with columns: {time: NAME, promptTokens: NAME, outputTokens: NAME}'],
    [`1,2,3\n${SECONDS}4,5,6\n`, 'trace:1: looks like a request, but the trace only starts at line 2'],
    [`timestamp,${SECONDS}`, 'trace:1: Timestamp: is in the header twice'],
    [`${SECONDS}1,2,3\n1,5,2,3\n`, 'trace:3: has 4 cells where the header has 3'],
    [`${BURST}5,10,20,30,API log\n`, 'trace:2: has 5 cells where the header has 6'],
    [`${SECONDS}1,"2,3\n4,5,6\n`, 'trace:2: has a quote that is not closed'],
    [`${SECONDS}#N/A,2,3\n`, 'trace:2: Timestamp: "#N/A" is not a number'],
    [`${SECONDS}1,-2,3\n`, 'trace:2: Request tokens: "-2" is negative'],
    [`${SECONDS}1,2,1.234\n`, 'trace:2: Response tokens: "1.234" is not a whole number'],
    [`${SECONDS}1,2,1e99\n`, 'is over a billion tokens'],
    [`${SECONDS}9700000000000,2,3\n`, 'is too large for a time in seconds'],
    [`${SECONDS}"1,234",2,3\n`, '"1,234" may have a decimal mark or a thousands separator'],
    [
      azure('01/02/2024 10:00', '01/03/2024 10:00'),
      'trace:2: TIMESTAMP: "01/02/2024 10:00" may have the day or the month',
    ],
    [azure('13/02/2024 10:00', '02/14/2024 10:00'), 'trace:3: TIMESTAMP: "02/14/2024 10:00" is not day-first'],
    [azure('23/11/16 10:00', '23/11/17 10:00'), 'does not show which part is the year'],
    [
      azure('2023-02-28 10:00', '2023-02-29 10:00'),
      'trace:3: TIMESTAMP: "2023-02-29 10:00" is not a date and time that',
    ],
    [azure('2023-02-28 10:00:00', '2023-02-28 10:00:75'), 'is not a date and time that exists'],
    [azure('2023-02-28 10:00:00', '2023-02-28 10:00:01+02:00'), 'some rows name a time zone and some do not'],
    [azure('15:46.7', '15:51.0'), 'as when a spreadsheet has shortened it'],
    [azure('45246.76', '45246.77'), 'is a number of no known unit'],
    ['{"timestamp": 0, "input_length": 1}', 'trace:1: has no column for the output tokens'],
    [json(1, 2, 3).slice(20) + json(1, 2, 3), 'trace:1: looks like a request'],
    [`${json(1, 2, 3)}{"input_length": 1, "output_length": 1}`, 'trace:2: timestamp: is missing'],
    [json(1, 2, 3) + json(1, 2, 3).slice(0, 30), 'trace:2: is not valid JSON'],
    [json(1, '[2]', 3), 'trace:1: input_length: is a list or an object'],
    ['{\n"rows": 3}', 'trace: is one JSON document'],
  ])('%j', (content, message) => {
    expect(refusalOf(content)).toContain(message);
  });

  test('a line without end', () => {
    expect(refusalOf(SECONDS + '1'.repeat(2_000_000))).toContain('trace:2: is over a million characters long');
  });

  test('with the first 20 bad rows', () => {
    const lines = refusalOf(SECONDS + '1,2,3\n1,x,3\n'.repeat(50)).split('\n');
    expect(lines).toHaveLength(20);
    expect(lines.at(-1)).toBe('trace:41: Request tokens: "x" is not a number');
  });

  test('a file that has changed since its scan', () => {
    const { summary } = read(`${SECONDS}1,2,3\n2,2,3\n`);
    writeFileSync(path, `${SECONDS}1,2,3\n`);
    const reader = openTrace(path, summary);
    reader.next();
    expect(() => reader.next()).toThrow('has changed since it was checked');
  });
});

test('counts lines right when a CRLF is cut between two pieces of the file', () => {
  for (let padding = 0; padding < 7; padding++) {
    const content = `${' '.repeat(padding)}${SECONDS}${'1,2,3\n'.repeat(12_000)}x,2,3\n`.replaceAll('\n', '\r\n');
    expect(refusalOf(content)).toContain('trace:12002: Timestamp');
  }
});

test('counts lines right when quoted cells of several lines cross the pieces of the file', () => {
  const rows = '1,2,3,"a\n# b\nc"\n# "note\n'.repeat(5000);
  expect(refusalOf(`${SECONDS.trim()},note\n${rows}x,2,3,\n`)).toBe('trace:20002: Timestamp: "x" is not a number');
});

test('rows in any order come out as a stable sort gives them', () => {
  const row = fc.tuple(
    fc.oneof(fc.nat(5), fc.nat(200_000_000)),
    fc.integer({ min: 1, max: 9999 }),
    fc.integer({ min: 1, max: 99 }),
  );
  fc.assert(
    fc.property(fc.array(row, { minLength: 1, maxLength: 60 }), (rows) => {
      const lines = rows.map(([ms, ...tokens]) => [new Date(Date.UTC(2024, 1, 28) + ms).toISOString(), ...tokens]);
      const sorted = rows.toSorted((a, b) => a[0] - b[0]);
      expect(read(AZURE + lines.join('\n')).rows).toEqual(
        sorted.map(([ms, ...tokens]) => [ms - sorted[0][0], ...tokens]),
      );
    }),
  );
});

test('a damaged file gives sound rows or a located error, and never a crash', () => {
  const insert = fc.oneof(
    fc.constantFrom(...'",;\t\n\r.-:#{}[]09e\0', ''),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(200), fc.nat(4), insert), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(...Object.values(SAMPLES)), edits, (sample, changes) => {
      const content = changes.reduce((text, [place, cut, added]) => {
        const at = place % (text.length + 1);
        return text.slice(0, at) + added + text.slice(at + cut);
      }, sample);
      const refusal = refusalOf(content);
      if (refusal !== 'accepted') {
        expect(refusal).toMatch(/^trace(:\d+: |: (has no requests|is not text))/);
        return;
      }
      const { summary, rows } = readTrace(path);
      expect([rows.length, rows[0][0], rows.at(-1)[0]]).toEqual([summary.rows, 0, summary.spanMs]);
      expect(rows).toEqual(rows.toSorted((a, b) => a[0] - b[0]));
      expect(rows.flatMap((row) => row.slice(1)).every((tokens) => Number.isInteger(tokens) && tokens >= 1)).toBe(true);
    }),
    { numRuns: 1500 },
  );
});

test('a table or JSON lines may stand in a Markdown fence', () => {
  for (const sample of Object.values(SAMPLES)) expect(read(`\`\`\`\n${sample}\n\`\`\`\n`)).toEqual(read(sample));
});

test('an open quote takes in no more than a long line does', () => {
  const long = `${'x'.repeat(600_000)}\n`;
  expect(refusalOf(`${AZURE}"a\n${long}${long}",1,1\n`)).toContain('trace:2: has a quote that is not closed');
});
