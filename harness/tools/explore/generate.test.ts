import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { POD_FAULTS, POOL_FAULTS, timesOf } from './case.ts';
import { generateCase } from './generate.ts';
import { readSubject } from './setup.ts';

const subject = readSubject(packagePath('harness/tools/explore/fixtures/passing-builtin.yaml'), {}, '');
const cases = Array.from({ length: 1000 }, (_, index) => generateCase(1, index + 1, subject));

test('a seed and a run decide the case', () => {
  expect(generateCase(1, 9, undefined)).toEqual(generateCase(1, 9, undefined));
  expect(generateCase(2, 9, undefined)).not.toEqual(generateCase(1, 9, undefined));
});

test('pools have from 1 to 200 pods, and mostly few', () => {
  const pods = cases.map(({ pods }) => pods).sort((a, b) => a - b);
  expect(pods[0]).toBe(1);
  expect(pods[700]).toBeLessThanOrEqual(8);
  expect(pods.at(-1)).toBeGreaterThan(150);
  expect(pods.at(-1)).toBeLessThanOrEqual(200);
});

test('both address families and every fault come up', () => {
  expect(new Set(cases.map(({ isIpv6 }) => isIpv6))).toEqual(new Set([true, false]));
  const kinds = cases.flatMap(({ faults }) => faults.map(({ kind }) => kind));
  expect(new Set(kinds)).toEqual(new Set([...POD_FAULTS, ...POOL_FAULTS]));
});

test('every fault ends before the calm', () => {
  const late = cases.filter((chosen) =>
    chosen.faults.some(({ atCycle, cycles }) => (atCycle + cycles) * subject.cycleMs >= timesOf(chosen).calmFromMs),
  );
  expect(late).toEqual([]);
});
