import { expect, test } from 'vitest';
import { SweepProgress } from './progress.ts';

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
