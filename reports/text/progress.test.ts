import { expect, test } from 'vitest';
import { ProgressDisplay, SweepProgress } from './progress.ts';

const erasing = (rows) => `${'\x1b[2K\x1b[1A'.repeat(rows)}\x1b[2K\x1b[G`;

function displayOn(screen) {
  const state = { written: '', nowMs: 5000 };
  const write = (text) => (state.written += text);
  return { state, write, display: new ProgressDisplay({ write, screen }, () => state.nowMs) };
}

test('piped, it prints a plain line for each change', () => {
  const { state, display } = displayOn(undefined);
  const line = display.line('chat\x1b');
  line.phase('deploying');
  state.nowMs += 1500;
  line.phase('deploying');
  line.phase('running');
  display.redraw();
  line.end();
  expect(state.written).toBe('[0.0s] chat\\u001b: deploying\n[1.5s] chat\\u001b: running\n');
});

test('on a terminal it redraws below other text, and leaves nothing behind', () => {
  const { state, write, display } = displayOn({ rows: 24 });
  const [first, second] = [display.line('a'), display.line('b')];
  first.phase('running');
  state.nowMs += 3000;
  second.phase('deploying');
  state.written = '';
  display.above(() => write('PASS\n'));
  expect(state.written).toBe(`${erasing(2)}PASS\n   3s  a: running\n   0s  b: deploying\n`);
  first.end();
  state.written = '';
  second.end();
  expect(state.written).toBe(erasing(1));
});

/** Half of 200 runs were reused, 60 are to come in later stages, and each takes two seconds. */
function shownAfter(runs, screen) {
  let text = '';
  let nowMs = 0;
  const progress = new SweepProgress({ write: (piece) => (text += piece), screen }, () => nowMs);
  progress.begin({ name: 'sweep', laterTrials: 60 }, 200, 100);
  for (let run = 0; run < runs; run++) {
    nowMs += 2000;
    progress.advance();
  }
  return text;
}

test('is a plain line for each tenth when piped, with a time left that counts later stages and no reused run', () => {
  expect(shownAfter(45, undefined).split('\n')).toEqual([
    '[0.0s] tune: sweep, 100 of 200 runs',
    '[40.0s] tune: sweep, 120 of 200 runs, about 4m40s left',
    '[80.0s] tune: sweep, 140 of 200 runs, about 4m left',
    '',
  ]);
});

test('is a bar on a terminal', () => {
  expect(shownAfter(51, { rows: 24 })).toContain('███████████████░░░░░ sweep, 151 of 200 runs, about 3m38s left');
});
