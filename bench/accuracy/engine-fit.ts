import { Matrix, solve } from 'ml-matrix';
import type { Coefficients, EngineCoefficients, KernelCoefficients } from '../../mocks/server/coefficients.ts';
import { ENGINE_KINDS, type EngineKind } from '../../mocks/server/engine-traits.ts';
import { groupBy } from '../../platform/grouping.ts';
import { clamp, sum } from '../../platform/numbers.ts';
import type { MeasuredRow } from './measurement.ts';
import { type PredictedRow, predict } from './prediction.ts';

/** Round guesses. What only one kind of model has starts near nothing, so that leaving the model out leaves it unknown. */
const KERNEL_START: KernelCoefficients = {
  ...{ requestMs: 0.01, intakeTokenMs: 0.002, promptLayerMs: 0.3, latentLayerMs: 0.01, blockScaleLayerMs: 0.01 },
  ...{ cacheReadEfficiency: 0.8, bf16MatrixEfficiency: 0.6, fp4MatrixEfficiency: 0.6 },
  ...{ fp4ReadFactor: 0.8, blockScaleFactor: 0.8, blackwellFactor: 0.8, expertFactor: 0.5, expertSplitFactor: 0.9 },
  ...{ expertMs: 0.0003, expertEvenness: 1, allReduceLatencyMs: 0.002, allReduceGbPerSecond: 300 },
};
const ENGINE_START: EngineCoefficients = {
  ...{ layerMs: 0.05, unpackingLayerMs: 0.01, weightReadEfficiency: 0.9, fp8CacheReadEfficiency: 0.7 },
  ...{ fp8MatrixEfficiency: 0.6, peerReadGbPerSecond: 600, intakeMs: 15 },
};
const START: Coefficients = { ...KERNEL_START, ...ENGINE_START };
const NAMES = Object.keys(START) as (keyof Coefficients)[];

/** Each is the logarithm of a factor on a starting value: for every engine, or for one more. */
const PARAMETERS = [
  ...NAMES.map((name) => ({ name, engine: undefined })),
  ...NAMES.filter((name) => name in ENGINE_START).flatMap((name) => ENGINE_KINDS.map((engine) => ({ name, engine }))),
];
type Shifts = readonly number[];

/** How firmly a value is held to its start, and an engine to the others. */
const PULL = { shared: 0.2, engine: 2 };
const DAMPING = 1.5;
const MAX_STEP = 0.7;
/** Wide enough to step over the small jumps of a simulation. */
const SLOPE_STEP = 0.1;
/** Errors count by their size from the first, and less and less beyond the second. */
const [SMALL_ERROR, WILD_ERROR] = [0.04, 0.6];
/** Of the gap and the first token. Qwen's runs do not say how they were set up or averaged. */
const WEIGHTS = { InferenceMAX: [1, 0.4], Qwen: [0.5, 0], 'never fitted': [0, 0] };
const ROUNDS = { slopes: 4, betweenSlopes: 3, reweighting: 8, withoutConfiguration: 2, withoutModel: 8 };

export function coefficientsOf(shifts: Shifts, engine: EngineKind): Coefficients {
  const values = NAMES.map((name) => {
    const shift = sum(
      PARAMETERS.map((each, at) => (each.name === name && (each.engine ?? engine) === engine ? (shifts[at] ?? 0) : 0)),
    );
    return [name, Math.min(/Efficiency|Factor/.test(name) ? 1 : Infinity, START[name] * Math.exp(shift))];
  });
  return Object.fromEntries(values);
}

export function predictWith(shifts: Shifts, rows: readonly MeasuredRow[]): PredictedRow[] {
  const byEngine = new Map(ENGINE_KINDS.map((engine) => [engine, coefficientsOf(shifts, engine)]));
  return rows.map((row) => predict(row, byEngine.get(row.shape.engine)));
}

const residualsOf = (shifts: Shifts, rows: readonly MeasuredRow[]) =>
  predictWith(shifts, rows).flatMap(({ gapMs, ttftMs, measured }) => [
    Math.log(gapMs / measured.gapMs),
    Math.log(ttftMs / measured.ttftMs),
  ]);

/** Robust least squares on log errors, by Gauss and Newton's method. A replay is dear, so slopes serve several steps. */
export class EngineFit {
  readonly rows: readonly MeasuredRow[];
  shifts: Shifts = PARAMETERS.map(() => 0);
  /** For each row: those of its gap, and of its first token. */
  private slopes = new Map<MeasuredRow, number[][]>();

  constructor(measurements: readonly MeasuredRow[]) {
    this.rows = measurements.filter(({ source }) => source !== 'never fitted');
    for (let round = 0; round < ROUNDS.slopes; round++) {
      this.measureSlopes();
      this.shifts = this.refitted(this.rows, ROUNDS.betweenSlopes);
    }
  }

  /** Predicts each group by a fit to the others. */
  predictLeftOut(key: 'configuration' | 'model'): PredictedRow[] {
    const steps = key === 'model' ? ROUNDS.withoutModel : ROUNDS.withoutConfiguration;
    return [...groupBy(this.rows, (row) => row[key])].flatMap(([name, own]) => {
      const others = this.rows.filter((row) => row[key] !== name);
      return predictWith(this.refitted(others, steps), own);
    });
  }

  private measureSlopes(): void {
    const columns = NAMES.map((_, at) => {
      const [below = [], above = []] = [-SLOPE_STEP, SLOPE_STEP].map((step) =>
        residualsOf(this.shifts.with(at, (this.shifts[at] ?? 0) + step), this.rows),
      );
      return above.map((residual, index) => (residual - (below[index] ?? 0)) / (2 * SLOPE_STEP));
    });
    const slopesOf = ({ shape }: MeasuredRow, index: number) =>
      PARAMETERS.map(({ name, engine = shape.engine }) =>
        engine === shape.engine ? (columns[NAMES.indexOf(name)]?.[index] ?? 0) : 0,
      );
    this.slopes = new Map(this.rows.map((row, at) => [row, [slopesOf(row, 2 * at), slopesOf(row, 2 * at + 1)]]));
  }

  private refitted(rows: readonly MeasuredRow[], steps: number): Shifts {
    const slopes = new Matrix(rows.flatMap((row) => this.slopes.get(row) ?? []));
    const weights = rows.flatMap(({ source }) => WEIGHTS[source]);
    const pulls = PARAMETERS.map(({ engine }) => (engine ? PULL.engine : PULL.shared));
    let { shifts } = this;
    for (let step = 0; step < steps; step++) {
      const residuals = Matrix.columnVector(residualsOf(shifts, rows));
      const pulled = Matrix.columnVector(shifts).mulColumnVector(pulls);
      let move = Matrix.zeros(shifts.length, 1);
      for (let round = 0; round < ROUNDS.reweighting; round++) {
        const errors = slopes.mmul(move).add(residuals).to1DArray();
        const trust = errors.map(
          (error, at) => (weights[at] ?? 0) / Math.hypot(error, SMALL_ERROR) / (1 + (error / WILD_ERROR) ** 2),
        );
        const weighted = slopes.transpose().mulRowVector(trust);
        move = solve(
          weighted.mmul(slopes).add(Matrix.diag(pulls.map((pull) => pull + DAMPING))),
          weighted.mmul(residuals).add(pulled).neg(),
        );
      }
      shifts = shifts.map((shift, at) => shift + clamp(move.get(at, 0), -MAX_STEP, MAX_STEP));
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
