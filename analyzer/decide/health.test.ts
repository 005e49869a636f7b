import { describe, expect, it } from 'vitest';
import { analyzerAssumptions } from '../settings.ts';
import { healthOf } from './health.ts';

function health(gauge: number, estimate: number) {
  const track = { server: { running: 16, waiting: gauge }, activity: { running: 16, waiting: estimate } };
  return healthOf([track], 0, analyzerAssumptions.parse({}));
}

describe('a queue gauge that repeats', () => {
  it('is believed when the counters roughly agree', () => {
    expect(health(24, 19)).toMatchObject({ waiting: 24, saturated: 1 });
  });

  it('gives way to the counters when it has frozen, high or low', () => {
    expect(health(24, 1)).toMatchObject({ waiting: 1, saturated: 0 });
    expect(health(0, 24)).toMatchObject({ waiting: 24, saturated: 1 });
  });
});

describe('a GPU that pods share', () => {
  it('counts once when it is all that there is to judge by', () => {
    const inTrouble = { gpu: { podsOnGpu: 4 }, xid: 79, xidAtMs: 0 };
    const tracks = [...Array(4).fill(inTrouble), { gpu: { podsOnGpu: 1 } }];
    expect(healthOf(tracks, 0, analyzerAssumptions.parse({}))).toMatchObject({ saturated: 4, saturatedPercent: 50 });
  });
});
