import { concat, filterMap, groupBy } from '../../platform/grouping.ts';
import { clamp, median, sum } from '../../platform/numbers.ts';
import type { Sample } from './sample.ts';
import { TUNING } from './tuning.ts';

/*
 * The model of a pod: pace = speed − slope × load. The slope is the pool's, and the speed each pod's own. With a batch of
 * at most `limit`, it can then carry speed / (slope + 1 / limit).
 */

/** Running means of a pod's samples. Both are kept, so that its speed can be read with any slope. */
interface Speed {
  readonly pace: number;
  readonly load: number;
  readonly samples: number;
  /** By what part its samples usually miss, and on how many that rests. */
  readonly noise: number;
  readonly seen: number;
  /** The last miss, and a fading sum of them. */
  readonly miss: number;
  readonly drift: number;
}

/** What has been learnt of one pod. */
export interface Estimate {
  readonly sample?: Sample;
  readonly speed?: Speed | undefined;
  /** Fading sums for the slope of its ITL against its batch, on log scales. */
  readonly squares: number;
  readonly products: number;
  readonly mostBatch: number;
  /** The batch at which it queues, or 0. */
  readonly limit: number;
}

export const NO_ESTIMATE: Estimate = { squares: 0, products: 0, mostBatch: 0, limit: 0 };

/** A normal error's standard deviation, over its mean size. */
const DEVIATION = Math.sqrt(Math.PI / 2);

const speedOf = ({ pace, load }: Pick<Speed, 'pace' | 'load'>, slope: number) => pace + slope * load;
const firstNoiseOf = (requests: number) => TUNING.firstNoise / Math.sqrt(Math.max(1, requests));

/** The median, since one pod may stray far for good. While most pods miss at once, the whole pool is changing. */
function noiseOf(estimates: readonly Estimate[]): number {
  const speeds = filterMap(estimates, ({ speed }) => speed);
  const lastMiss = DEVIATION * median(speeds.map(({ miss }) => Math.abs(miss)));
  return Math.max(TUNING.leastNoise, median(speeds.map(({ noise }) => noise)), lastMiss);
}

/** Crowding, the part of the ITL that the load causes, is 1 − pace / speed. Its first guess counts as one sample. */
function slopeOf(estimates: readonly Estimate[]): number {
  return median(
    filterMap(estimates, ({ sample, speed, squares, products }) => {
      const crowding = clamp((products + TUNING.firstCrowding) / (squares + 1), 0, TUNING.mostCrowding);
      return speed && !sample?.isRough ? ((crowding / (1 - crowding)) * speed.pace) / speed.load : undefined;
    }),
  );
}

function slopeSums({ sample: before, squares, products }: Estimate, now: Sample) {
  if (!before?.pace || !now.pace) return { squares, products };
  const gapRise = Math.log(before.pace / now.pace);
  const batchRise = Math.log(now.load / before.load) + gapRise;
  // Each sample counts alike, or one slow-down would set the slope.
  const weight = batchRise / (TUNING.smallChange ** 2 + batchRise ** 2);
  const kept = 1 - 1 / (2 * TUNING.memory);
  return { squares: kept * squares + weight * batchRise, products: kept * products + weight * gapRise };
}

function averaged(before: Speed | undefined, { pace, load, requests }: Sample, slope: number, poolNoise: number) {
  if (!pace) return before;
  if (!before)
    return { pace, load, samples: 1, noise: Math.max(firstNoiseOf(requests), poolNoise), seen: 1, miss: 0, drift: 0 };
  const [was, now] = [speedOf(before, slope), speedOf({ pace, load }, slope)];
  const miss = (now - was) / Math.min(was, now) / Math.sqrt(1 + 1 / before.samples);
  const drift = TUNING.driftKept * before.drift + miss;
  const strayed = Math.max(Math.abs(miss), Math.abs(drift) * Math.sqrt(1 - TUNING.driftKept ** 2));
  // The sample that showed a jump may have begun before it. If the next goes further, that was only part of the way.
  const goesFurther = before.samples === 1 && miss * before.miss > 0;
  const hasJumped = goesFurther || strayed > TUNING.jump * Math.max(poolNoise, before.noise);
  const samples = hasJumped ? 1 : Math.min(before.samples + 1, TUNING.memory);
  // A real change must not pass for noise, so neither a miss that repeats nor a far one counts in full.
  const stray = Math.min(
    DEVIATION * Math.min(Math.abs(miss), Math.abs(miss - before.miss)),
    TUNING.jump * before.noise,
  );
  const seen = Math.min(before.seen + 1, TUNING.memory);
  return {
    pace: before.pace + (pace - before.pace) / samples,
    load: before.load + (load - before.load) / samples,
    samples,
    noise: before.noise + (stray - before.noise) / seen,
    seen,
    miss,
    drift: hasJumped ? 0 : drift,
  };
}

/** A queue at two scrapes in a row shows the limit, and so does a first one as large as a fifth of a scrape's work. */
function limitOf({ limit, sample: before }: Estimate, { queue, batch, load, seconds }: Sample): number {
  if (queue && (before?.queue || (limit === 0 && 5 * queue.tokens > load * seconds))) return batch;
  return batch > TUNING.pastLimit * limit ? 0 : Math.max(limit, batch);
}

/** `samples` has each pod's new one, if this cycle brought any. */
export function learn(estimates: readonly Estimate[], samples: readonly (Sample | undefined)[]): Estimate[] {
  const [slope, noise] = [slopeOf(estimates), noiseOf(estimates)];
  return estimates.map((before, place) => {
    const sample = samples[place];
    if (!sample) return before;
    const { squares, products } = slopeSums(before, sample);
    return {
      sample,
      speed: averaged(before.speed, sample, slope, noise),
      squares,
      products,
      mostBatch: Math.max(sample.batch, before.mostBatch * (1 - 1 / TUNING.memory ** 2)),
      limit: limitOf(before, sample),
    };
  });
}

/** Some pods that cannot be told apart, by their places in the pool. */
interface Alike {
  readonly logSpeed: number;
  readonly margin: number;
  readonly places: readonly number[];
}

/** Joins each with its neighbour where they differ by less than their margins. */
function joined(all: readonly Alike[]): Alike[] {
  const runs: Alike[][] = [];
  for (const each of all.toSorted((a, b) => a.logSpeed - b.logSpeed)) {
    const last = runs.at(-1)?.at(-1);
    if (last && DEVIATION * (each.logSpeed - last.logSpeed) <= Math.hypot(each.margin, last.margin))
      runs.at(-1)?.push(each);
    else runs.push([each]);
  }
  return runs.map((run) => {
    const weight = sum(run.map(({ margin }) => margin ** -2));
    const logSpeed = sum(run.map((each) => each.logSpeed / each.margin ** 2)) / weight;
    return {
      logSpeed,
      margin: Math.max(TUNING.leastNoise, weight ** -0.5),
      places: concat(run.map(({ places }) => places)),
    };
  });
}

export interface PodModel {
  readonly speed: number;
  readonly capacity: number;
  /** Whether a queue has shown that capacity. Otherwise it is only what the pod is trusted with. */
  readonly isProved: boolean;
}

interface Measured {
  readonly backend: string;
  readonly estimate: Estimate & { readonly speed: Speed };
}

export const isMeasured = (estimate: Estimate): estimate is Measured['estimate'] => estimate.speed !== undefined;

/** The pods of a backend are likely to be alike, so they are compared with each other first, and have one limit. */
export function modelsOf(pods: readonly Measured[], noiseMargin: number): { models: PodModel[]; crowding: number } {
  const estimates = pods.map(({ estimate }) => estimate);
  const [slope, noise] = [slopeOf(estimates), noiseOf(estimates)];
  const each = pods.map(({ backend, estimate }, place) => {
    const { speed, sample } = estimate;
    const chance = sample?.isGauged ? firstNoiseOf(sample.requests) : 0;
    const error = Math.max(noise, speed.noise, chance) / Math.sqrt(speed.samples);
    const margin = Math.max(1e-9, noiseMargin * error * (sample?.queue ? TUNING.expected : 1));
    return { backend, estimate, logSpeed: Math.log(speedOf(speed, slope)), margin, place, places: [place] };
  });
  const backends = [...groupBy(each, ({ backend }) => backend).values()];
  const part = backends.length > 1 ? TUNING.expected : 1;
  const groups = concat(backends.map(joined)).map(({ logSpeed, margin, places }) => ({
    logSpeed,
    margin: part * margin,
    places,
  }));
  const speeds: number[] = [];
  for (const { logSpeed, places } of joined(groups)) for (const place of places) speeds[place] = Math.exp(logSpeed);

  const mostOf = (some: typeof each, key: 'limit' | 'mostBatch') =>
    Math.max(...some.map(({ estimate }) => estimate[key]));
  const [poolLimit, trusted] = [mostOf(each, 'limit'), TUNING.unseenBatch * mostOf(each, 'mostBatch')];
  const models: PodModel[] = [];
  for (const peers of backends) {
    const limit = mostOf(peers, 'limit') || poolLimit;
    const isProved = mostOf(peers, 'mostBatch') <= TUNING.pastLimit * limit;
    for (const { place } of peers) {
      const speed = speeds[place] as number;
      models[place] = { speed, capacity: speed / (slope + 1 / (isProved ? limit : trusted)), isProved };
    }
  }
  return { models, crowding: median(estimates.map(({ speed }) => 1 - speed.pace / speedOf(speed, slope))) };
}
