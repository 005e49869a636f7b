import { expect, test } from 'vitest';
import { fitParameters, softened } from './fit.ts';

const XS = [1, 2, 4, 8, 16, 32];
const line = (ys: number[]) => (values: { base: number; slope: number }) =>
  XS.map((x, at) => Math.log((values.base + values.slope * x) / (ys[at] as number)));
const TRUE_YS = XS.map((x) => 5 + 0.25 * x);

test('finds parameters that are far from their starting values', () => {
  const { base, slope } = fitParameters({ base: 100, slope: 0.01 }, line(TRUE_YS), { pull: 0.001 });
  expect(base).toBeCloseTo(5, 2);
  expect(slope).toBeCloseTo(0.25, 3);
});

test('leaves a parameter that the residuals ignore at its start', () => {
  expect(fitParameters({ base: 1, slope: 1, idle: 7 }, line(TRUE_YS)).idle).toBeCloseTo(7, 6);
});

test('holds a parameter at its bound, and fits the others around it', () => {
  const bounded = fitParameters({ base: 1, slope: 1 }, line(TRUE_YS), { max: { base: 4 } });
  const alone = fitParameters({ slope: 1 }, ({ slope }) => line(TRUE_YS)({ base: 4, slope }));
  expect(bounded.base).toBeCloseTo(4, 6);
  expect(bounded.slope).toBeCloseTo(alone.slope, 2);
});

test('softened residuals keep a wild row from steering the fit', () => {
  const wild = line(TRUE_YS.with(2, 60));
  const { base } = fitParameters({ base: 1, slope: 1 }, (values) =>
    wild(values).map((residual) => softened(residual, 0.02)),
  );
  expect(Math.abs(base / 5 - 1)).toBeLessThan(0.03);
});
