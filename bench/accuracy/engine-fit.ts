import { Matrix, solve } from 'ml-matrix';
import { explainClosedLoop } from '../../harness/tools/calibrate/closed-loop.ts';
import { latencyMs } from '../../harness/tools/calibrate/fit.ts';
import {
  type Coefficients,
  ENGINE_COEFFICIENTS,
  type EngineCoefficients,
  KERNEL_COEFFICIENTS,
  type KernelCoefficients,
} from '../../mocks/server/coefficients.ts';
import { ENGINE_KINDS, type EngineKind } from '../../mocks/server/engine-traits.ts';
import { deriveProfile } from '../../mocks/server/profile.ts';
import { costsOf } from '../../mocks/server/shape-costs.ts';
import { groupBy } from '../../platform/grouping.ts';
import { clamp, mean, sum } from '../../platform/numbers.ts';
import type { MeasuredRow } from './measurement.ts';
import { type PredictedRow, predict } from './prediction.ts';

/** Round guesses. What only one kind of model has starts near nothing, so that leaving the model out leaves it unknown. */
const KERNEL_START: KernelCoefficients = {
  ...{ sparseLayerMs: 0.01, sparsePromptLayerMs: 0.3, sparseTokenMs: 0.0001, stateIntakeMs: 0.3 },
  ...{ requestMs: 0.01, intakeTokenMs: 0.002, promptLayerMs: 0.3, blockScaleLayerMs: 0.01 },
  ...{ cacheReadEfficiency: 0.8, bf16MatrixEfficiency: 0.6, fp4MatrixEfficiency: 0.6 },
  ...{ fp4ReadFactor: 0.8, blockScaleFactor: 0.8, blackwellFactor: 0.8, expertFactor: 0.5, expertSplitFactor: 0.9 },
  ...{ expertEvenness: 1, allReduceLatencyMs: 0.002, allReduceGbPerSecond: 300 },
};
const ENGINE_START: EngineCoefficients = {
  ...{ layerMs: 0.05, unpackingLayerMs: 0.01, weightReadEfficiency: 0.9, fp8CacheReadEfficiency: 0.7 },
  ...{ latentLayerMs: 0.01, expertMs: 0.0003, fp8MatrixEfficiency: 0.6, peerReadGbPerSecond: 600, intakeMs: 15 },
};
const START: Coefficients = { ...KERNEL_START, ...ENGINE_START };
const NAMES = Object.keys(START) as (keyof Coefficients)[];

/** Each is the logarithm of a factor on a starting value: for every engine, or for one more. */
const PARAMETERS = [
  ...NAMES.map((name) => ({ name, engine: undefined })),
  ...NAMES.filter((name) => name in ENGINE_START).flatMap((name) => ENGINE_KINDS.map((engine) => ({ name, engine }))),
];
type Shifts = readonly number[];

/** InferenceX's runs give no settings, so they move only what the others say little or nothing of. The rest is settled. */
const UNSETTLED = /^(any (sparse|state).*|vllm latentLayerMs|sglang expertMs)$/;
const IS_SETTLED = PARAMETERS.map(({ name, engine = 'any' }) => !UNSETTLED.test(`${engine} ${name}`));

/** Where a search begins. It is pulled to the round guesses, not to these. */
const SHIPPED: Shifts = PARAMETERS.map(({ name, engine }) => {
  const shiftOf = (each: EngineKind) =>
    Math.log({ ...KERNEL_COEFFICIENTS, ...ENGINE_COEFFICIENTS[each] }[name] / START[name]);
  const shared = mean(ENGINE_KINDS.filter((each) => !UNSETTLED.test(`${each} ${name}`)).map(shiftOf));
  return engine ? shiftOf(engine) - shared : shared;
});

/** How firmly a value is held to its start, and an engine to the others. */
const PULL = { shared: 0.2, engine: 2 };
const DAMPING = 1.5;
const MAX_STEP = 0.7;
const SLOPE_STEP = 0.02;
/** Errors count by their size from the first, and less and less beyond the second. */
const [SMALL_ERROR, WILD_ERROR] = [0.04, 0.6];
/** Of the gap and the first token. Qwen's runs do not say how they were set up or averaged. */
const WEIGHTS = { InferenceMAX: [1, 0.4], InferenceX: [1, 0.4], Qwen: [0.5, 0], 'never fitted': [0, 0] };
const ROUNDS = { replays: 3, betweenReplays: 4, reweighting: 4, withoutConfiguration: 2, withoutModel: 12 };

function coefficientsOf(shifts: Shifts, engine: EngineKind): Coefficients {
  const values = NAMES.map((name) => {
    const shift = sum(
      PARAMETERS.map((each, at) => (each.name === name && (each.engine ?? engine) === engine ? (shifts[at] ?? 0) : 0)),
    );
    return [name, Math.min(/Efficiency|Factor/.test(name) ? 1 : Infinity, START[name] * Math.exp(shift))];
  });
  return Object.fromEntries(values);
}

const byEngine = (shifts: Shifts) =>
  Object.fromEntries(ENGINE_KINDS.map((engine) => [engine, coefficientsOf(shifts, engine)])) as Record<
    EngineKind,
    Coefficients
  >;

function predictWith(shifts: Shifts, rows: readonly MeasuredRow[]): PredictedRow[] {
  const of = byEngine(shifts);
  return rows.map((row) => predict(row, of[row.shape.engine]));
}

/** Replays a run, and gives the log errors of its gap and first token for any coefficients, by pricing its steps again. */
function recordErrors(row: MeasuredRow, coefficients: Coefficients) {
  const profile = deriveProfile(row.shape, coefficients);
  const { gap, ttft } = explainClosedLoop(profile, row);
  const gapScale = gap.ms / latencyMs(profile, gap) / row.gapMs;
  const ttftScale = ttft.ms / latencyMs(profile, ttft) / row.ttftMs;
  return (others: Coefficients) => {
    const costs = costsOf(row.shape, others);
    return [Math.log(gapScale * latencyMs(costs, gap)), Math.log(ttftScale * latencyMs(costs, ttft))];
  };
}

interface Run {
  readonly row: MeasuredRow;
  readonly errorsWith: ReturnType<typeof recordErrors>;
  /** Of its gap and its first token, for each parameter. */
  readonly slopes: readonly number[][];
}

function runOf(row: MeasuredRow, coefficients: Coefficients): Run {
  const errorsWith = recordErrors(row, coefficients);
  const here = errorsWith(coefficients);
  const moved = new Map(
    NAMES.map((name) => [name, errorsWith({ ...coefficients, [name]: coefficients[name] * Math.exp(SLOPE_STEP) })]),
  );
  const slopes = here.map((error, at) =>
    PARAMETERS.map(({ name, engine = row.shape.engine }) =>
      engine === row.shape.engine ? ((moved.get(name)?.[at] ?? 0) - error) / SLOPE_STEP : 0,
    ),
  );
  return { row, errorsWith, slopes };
}

/** Robust least squares on log errors, by Gauss and Newton's method. A replay is dear, so it serves several steps. */
export class EngineFit {
  readonly rows: readonly MeasuredRow[];
  shifts = SHIPPED;
  private runs: readonly Run[] = [];

  /** With `keepsSettled`, the settled coefficients stay as they ship. */
  constructor(
    measurements: readonly MeasuredRow[],
    private readonly keepsSettled = false,
  ) {
    this.rows = measurements.filter(({ source }) => source !== 'never fitted');
    for (let round = 0; round < ROUNDS.replays; round++) {
      const of = byEngine(this.shifts);
      this.runs = this.rows.map((row) => runOf(row, of[row.shape.engine]));
      this.shifts = this.refitted(this.runs, ROUNDS.betweenReplays);
    }
  }

  /** Predicts each group by the coefficients that ship, moved as far as the fit moves when it loses that group. */
  predictLeftOut(key: 'configuration' | 'model'): PredictedRow[] {
    const steps = key === 'model' ? ROUNDS.withoutModel : ROUNDS.withoutConfiguration;
    const withAll = this.refitted(this.runs, steps);
    return [...groupBy(this.rows, (row) => row[key])].flatMap(([name, own]) => {
      const others = this.runs.filter(({ row }) => row[key] !== name);
      const moves = this.refitted(others, steps).map((shift, at) => shift - (withAll[at] ?? 0));
      return predictWith(
        SHIPPED.map((shift, at) => shift + (moves[at] ?? 0)),
        own,
      );
    });
  }

  private refitted(runs: readonly Run[], steps: number): Shifts {
    const slopes = runs.flatMap((run) =>
      run.slopes.map((own) => [...own.entries()].filter(([, slope]) => slope !== 0)),
    );
    const sources = runs.flatMap(({ row }) => WEIGHTS[row.source].map((weight) => ({ weight, source: row.source })));
    const isHeld = (at: number) => this.keepsSettled && IS_SETTLED[at];
    const pulls = PARAMETERS.map(({ engine }, at) => (isHeld(at) ? 0 : engine ? PULL.engine : PULL.shared));
    let { shifts } = this;
    for (let step = 0; step < steps; step++) {
      const of = byEngine(shifts);
      const residuals = runs.flatMap(({ row, errorsWith }) => errorsWith(of[row.shape.engine]));
      let move = shifts.map(() => 0);
      for (let round = 0; round < ROUNDS.reweighting; round++) {
        const curvature = Matrix.diag(pulls.map((pull) => pull + DAMPING));
        const gradient = Matrix.columnVector(shifts).mulColumnVector(pulls);
        for (const [index, { weight, source }] of sources.entries()) {
          const [own = [], residual = 0] = [slopes[index], residuals[index]];
          const error = residual + sum(own.map(([at, slope]) => slope * (move[at] ?? 0)));
          const trust = weight / Math.hypot(error, SMALL_ERROR) / (1 + (error / WILD_ERROR) ** 2);
          for (const [at, slope] of trust > 0 ? own : []) {
            if (isHeld(at) || (source === 'InferenceX' && IS_SETTLED[at])) continue;
            gradient.set(at, 0, gradient.get(at, 0) + trust * slope * residual);
            for (const [other, its] of own) curvature.set(at, other, curvature.get(at, other) + trust * slope * its);
          }
        }
        move = solve(curvature, gradient.neg()).to1DArray();
      }
      shifts = shifts.map((shift, at) => shift + clamp(move[at] ?? 0, -MAX_STEP, MAX_STEP));
    }
    return shifts;
  }
}

/** What mocks/server/coefficients.ts holds. */
export function tablesOf(shifts: Shifts) {
  const pick = (engine: EngineKind, names: object) =>
    Object.fromEntries(
      Object.entries(coefficientsOf(shifts, engine)).flatMap(([name, value]) =>
        name in names ? [[name, Number(value.toPrecision(3))]] : [],
      ),
    );
  return {
    kernels: pick('vllm', KERNEL_START),
    engines: Object.fromEntries(ENGINE_KINDS.map((engine) => [engine, pick(engine, ENGINE_START)])),
  };
}
