import { describe, expect, it } from 'vitest';
import { analyzerAssumptions } from '../settings.ts';
import { LADDERS, startLadder, stepLadder } from './ladder.ts';

/** The step of a pool with no queue, a minute after it was found at 10% with this limit. */
function percentAfterAMinute(connectionLimit: number, running: number) {
  const health = { pods: 2, known: 2, saturated: 0, saturatedPercent: 0, waiting: 0, running, isFresh: true };
  const input = { ladder: LADDERS.medium, judged: health, route: health, assumptions: analyzerAssumptions.parse({}) };
  let state = startLadder({ percent: 10, connectionLimit }, health.pods, 0);
  for (let nowMs = 0; nowMs <= 60_000; nowMs += 10_000) state = stepLadder(state, { ...input, nowMs }).state;
  return state.percent;
}

describe('the lowest step of a ladder', () => {
  it.each([
    [29, 23],
    [460, 425],
  ])('holds while a limit of %i is filled, within chance, by %i requests', (limit, running) => {
    expect(percentAfterAMinute(limit, running)).toBe(10);
  });

  it.each([
    [2, 0],
    [29, 15],
    [460, 380],
  ])('is lifted when a limit of %i has only %i requests', (limit, running) => {
    expect(percentAfterAMinute(limit, running)).toBe(0);
  });
});
