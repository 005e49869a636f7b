import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { sketch } from '../../../testing/run-sketch.ts';

const ROWS = Array.from({ length: 40 }, (_, row) => `2026-03-14T09:00:${10 + row}Z,500,100`);

function warningsOf(rows: readonly string[], more = {}) {
  const trace = join(folderWith({ 'log.csv': ['time,isl,osl', ...rows].join('\n') }), 'log.csv');
  const { notes } = sketch({ version: 2, duration: '20s', load: [{ route: 'chat', trace, ...more }] });
  return notes.filter(({ level }) => level === 'warning').map(({ message }) => message);
}

test('warns when a stray early row leaves the rest of a log unplayed', () => {
  const stray = [...ROWS, '2026-03-13T09:00:00Z,500,100'];
  expect(warningsOf(stray)).toEqual([expect.stringMatching(/hardly any of the 41 requests/)]);
  expect(warningsOf(stray, { slice: { from: '1d' } })).toEqual([]);
  expect(warningsOf(ROWS)).toEqual([]);
});
