import { expect, test } from 'vitest';
import { type Decide, decide, type RouteOutcome } from '../../../analyzer/decide/decide.ts';
import { packagePath } from '../../../platform/installation.ts';
import { inverseLoad } from '../../../testing/broken-analyzers.ts';
import type { Case } from './case.ts';
import { INVARIANTS, type Invariant } from './invariants.ts';
import { readSubject } from './setup.ts';
import { tryCase } from './try-case.ts';

const subject = readSubject(packagePath('harness/tools/explore/fixtures/passing-builtin.yaml'), {}, '');
const CALM: Case = {
  ...{ subject, shapes: subject.shapes, seed: 1, pods: 3, isIpv6: false, faults: [] },
  ...{ utilisation: 0.8, promptTokens: 512, outputTokens: 512 },
};

const changing =
  (change: (outcome: RouteOutcome) => Partial<RouteOutcome>): Decide =>
  (input, before) => {
    const { outcomes, state } = decide(input, before);
    return { state, outcomes: outcomes.map((outcome) => ({ ...outcome, ...change(outcome) })) };
  };
const fixedAt = (...fixed: number[]) =>
  changing(({ weights }) => ({ weights: weights.map((entry, index) => ({ ...entry, weight: fixed[index] ?? 0 })) }));

const BREAKERS: Record<Invariant, Decide> = {
  'valid-weights': fixedAt(60, 60, -20),
  'legal-ladder': changing(() => ({ reduction: { percent: 50, connectionLimit: 1000 } })),
  'no-black-hole': fixedAt(60, 20, 20),
  'no-oscillation': inverseLoad,
  'no-starvation': fixedAt(50, 49, 1),
  settles: fixedAt(45, 45, 10),
  'requests-accounted': fixedAt(98, 1, 1),
  'near-round-robin': fixedAt(50, 25, 25),
  'no-passing-harm': (input, before) => (input.nowMs < 50_000 ? fixedAt(90, 5, 5) : decide)(input, before),
};

const HANGING: Case = { ...CALM, faults: [{ kind: 'hang', atCycle: 2, cycles: 6, pod: 0, factor: 1 }] };

const brokenBy = async (analyzer: Decide, chosen = CALM) =>
  (await tryCase(chosen, { decide: analyzer })).violations.map(({ invariant }) => invariant);

test('a sound analyzer breaks none', async () => {
  expect([await brokenBy(decide), await brokenBy(decide, HANGING)]).toEqual([[], []]);
});

test.each(Object.keys(INVARIANTS) as Invariant[])('%s can fail', async (invariant) => {
  expect(await brokenBy(BREAKERS[invariant], invariant === 'no-black-hole' ? HANGING : CALM)).toContain(invariant);
});
