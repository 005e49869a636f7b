/** A stretch of time and the requests counted in it. */
export interface RateStep {
  readonly fromMs: number;
  readonly untilMs: number;
  readonly requests: number;
}

export const MAX_STEPS = 12;
/** In squared standard deviations. The best of hundreds of places for a step often reaches 3.5 by chance alone. */
const BEYOND_CHANCE = 16;
const WORTH_A_STEP = 0.05;

export const ratePerSecondOf = ({ fromMs, untilMs, requests }: RateStep) => (1000 * requests) / (untilMs - fromMs);

const joined = (a: RateStep, b: RateStep) => ({
  fromMs: a.fromMs,
  untilMs: b.untilMs,
  requests: a.requests + b.requests,
});

/** How much worse one Poisson rate explains both than a rate for each: the deviance. 0 for rates that are alike. */
function costOfJoining(a: RateStep, b: RateStep): number {
  const rate = ratePerSecondOf(joined(a, b));
  if (Math.abs(ratePerSecondOf(a) - ratePerSecondOf(b)) <= WORTH_A_STEP * rate) return 0;
  const part = (one: RateStep) => (one.requests > 0 ? one.requests * Math.log(ratePerSecondOf(one) / rate) : 0);
  return 2 * (part(a) + part(b));
}

/** Joins the most alike neighbours until few steps are left, and each is more than chance. No request is lost. */
export function fewSteps(stretches: readonly RateStep[]): RateStep[] {
  const steps = [...stretches];
  while (steps.length > 1) {
    const costs = steps.slice(1).map((step, index) => costOfJoining(steps[index] as RateStep, step));
    const least = Math.min(...costs);
    if (steps.length <= MAX_STEPS && least > BEYOND_CHANCE) break;
    const index = Math.max(0, costs.indexOf(least));
    steps.splice(index, 2, joined(steps[index] as RateStep, steps[index + 1] as RateStep));
  }
  return steps;
}
