import { mkdtempSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { runSketch, sketch } from '../../../testing/run-sketch.ts';
import { startArrivals } from '../../behaviour/load/arrivals.ts';
import { MAX_KEPT_ROWS } from './playback.ts';
import { RowParser } from './row-parser.ts';

const folder = mkdtempSync(join(tmpdir(), 'weighbridge-playback-'));
const trace = join(folder, 'trace.csv');
afterAll(() => rmSync(folder, { recursive: true }));

/** Each request's prompt is as long as its row's number, so that it can be told from the others. */
function loadOf(timesMs, keys) {
  const rows = timesMs.map((timeMs, index) => `${7000 + timeMs},${index + 1},5\n`);
  writeFileSync(trace, `timestamp,input_length,output_length\n${rows.join('')}`);
  return { load: [{ route: 'chat', trace, ...keys }] };
}

function play(timesMs, keys, scenario = loadOf(timesMs, keys)) {
  const arrivals = startArrivals(sketch(scenario).load[0], 1, 0);
  const played = [];
  for (; arrivals.atMs < Infinity; arrivals.advance()) played.push([arrivals.atMs, arrivals.promptTokens]);
  arrivals.close();
  return played;
}

const timesOf = (timesMs, keys) => play(timesMs, keys).map(([atMs]) => atMs);
const TIMES_MS = [0, 1000, 4000, 6000];

describe('playing a trace', () => {
  test.each([
    [{}, TIMES_MS],
    [{ speed: 4 }, [0, 250, 1000, 1500]],
    [{ speed: 0.5, from: '1s' }, [1000, 3000, 9000, 13_000]],
    [{ slice: { from: '1s', until: '6s' } }, [0, 3000]],
    [{ slice: { from: '3s' } }, [1000, 3000]],
    [{ repeat: 2 }, [...TIMES_MS, 8000, 9000, 12_000, 14_000]],
    [{ repeat: false }, TIMES_MS],
    [{ repeat: 2, slice: { from: '5s', until: '1m' } }, [1000, 56_000]],
    [{ repeat: true, slice: { until: '2s' }, speed: 2, until: '2500ms' }, [0, 500, 1000, 1500, 2000]],
  ])('%j', (keys, expected) => {
    expect(timesOf(TIMES_MS, keys)).toEqual(expected);
  });

  test('equals a plain sort, filter and copy of the rows in memory', () => {
    const cases = fc.record({
      laterMs: fc.array(fc.integer({ min: 0, max: 9000 }), { maxLength: 20 }),
      fromMs: fc.integer({ min: 0, max: 5000 }),
      untilMs: fc.option(fc.integer({ min: 5001, max: 12_000 }), { nil: undefined }),
      speed: fc.constantFrom(0.25, 1, 2, 8),
      repeat: fc.constantFrom(1, 2, 5, true),
    });
    fc.assert(
      fc.property(cases, ({ laterMs, fromMs, untilMs, speed, repeat }) => {
        const timesMs = [5000, 0, ...laterMs];
        const endMs = untilMs ?? (Math.max(...timesMs) * timesMs.length) / (timesMs.length - 1);
        const slice = timesMs
          .map((timeMs, index) => [timeMs, index + 1])
          .filter(([timeMs]) => timeMs >= fromMs && timeMs < endMs)
          .sort(([a], [b]) => a - b);
        const expected = [];
        for (let pass = 0; repeat === true ? pass * (endMs - fromMs) <= 10_000 * speed : pass < repeat; pass++) {
          const startMs = pass * (endMs - fromMs) - fromMs;
          expected.push(...slice.map(([timeMs, row]) => [1000 + (startMs + timeMs) / speed, row]));
        }
        const ends = { from: `${fromMs}ms`, until: untilMs ? `${untilMs}ms` : null };
        // A request at the window's very end could be rounded to either side of it.
        fc.pre(expected.every(([atMs]) => Math.abs(atMs - 10_000) > 1e-6));
        expect(play(timesMs, { slice: ends, speed, repeat, from: '1s', until: '10s' })).toEqual(
          expected.filter(([atMs]) => atMs < 10_000).map(([atMs, row]) => [expect.closeTo(atMs, 6), row]),
        );
      }),
      { numRuns: 40 },
    );
  });

  test('reads a slice that is too long to keep again for each pass', () => {
    const rows = MAX_KEPT_ROWS + 1;
    const timesMs = Array.from({ length: rows + 9 }, (_, index) => index);
    const played = play(timesMs, { slice: { from: '9ms' }, speed: 16, repeat: 2 });
    expect(played).toHaveLength(2 * rows);
    expect(played.findIndex(([atMs, row], index) => atMs !== index / 16 || row !== (index % rows) + 10)).toBe(-1);
  });

  test('reads a file once for any number of runs, and again when it changes', async () => {
    const slice = { from: '1s', until: '5s' };
    for (const timeMs of [1500, 2500]) {
      const scenario = loadOf([100, 0, timeMs, 6000], { slice });
      // Neither its size nor its time shows the change, as after `cp -p`.
      utimesSync(trace, 0, 0);
      await setTimeout(statSync(trace).ctimeMs % 1000 === 0 ? 2100 : 60);
      const advance = vi.spyOn(RowParser.prototype, 'advance');
      for (const speed of [1, 2, 4])
        expect(play([], {}, { load: [{ ...scenario.load[0], speed }] })).toEqual([[(timeMs - 1000) / speed, 3]]);
      expect(advance.mock.results.filter(({ value }) => value)).toHaveLength(4);
      advance.mockRestore();
    }
  });

  test('reaches the pods, and notes the passes that do not fit', async () => {
    const result = await runSketch({ version: 2, duration: '20s', ...loadOf(TIMES_MS, { speed: 2, repeat: 10 }) });
    expect(result.summary.completed).toBe(20);
    expect(result.notices.map(({ message }) => message)).toEqual([
      expect.stringMatching(/read as .* requests over /),
      `${trace} plays for 39s, of which the first 20s is played`,
    ]);
  });

  test.each([
    [TIMES_MS, { speed: 0 }, 'load[0].speed: must be at least 0.001'],
    [TIMES_MS, { speed: '2x' }, 'load[0].speed: expected a number, got "2x"'],
    [TIMES_MS, { repeat: 0 }, 'load[0].repeat: must be at least 1'],
    [TIMES_MS, { repeat: 'forever' }, 'load[0].repeat: expected true or a number of times, got "forever"'],
    [TIMES_MS, { slice: '5m' }, 'load[0].slice: expected a map, got "5m"'],
    [TIMES_MS, { slice: { from: '2s', until: '2s' } }, 'load[0].slice.until: must be after from'],
    [TIMES_MS, { slice: { from: '7s' } }, `load[0].slice: holds no request of ${trace}, which spans 6s`],
    [TIMES_MS, { slice: { from: '2s', until: '4s' }, repeat: true }, 'load[0].slice: holds no request'],
    [TIMES_MS, { trace: null, rate: 1, speed: 2 }, 'load[0].speed: goes with trace, not with rate'],
    [[0, 0], { repeat: true }, 'is at one time; give slice.until to say how long a pass lasts'],
    [[0, 1], { repeat: true, speed: 2000 }, 'load[0].speed: gives 2000000 requests a second; the most is 1000000'],
  ])('refuses %j with %j', (timesMs, keys, message) => {
    expect(() => play(timesMs, keys)).toThrow(message);
  });
});
