import { filterMap } from '../../platform/grouping.ts';
import { lowQuartile, mean, median } from '../../platform/numbers.ts';
import type { Sample } from './sample.ts';
import { TUNING } from './tuning.ts';

/** What reaches a pod other than through this route: another route's requests, or a client's that dials it. */
export interface Bypass {
  /** 0 until it has been seen twice in a row. */
  readonly load: number;
  /** How many samples that rests on. */
  readonly samples: number;
  /** In its last sample: what it was offered, and how much of that its share does not explain. */
  readonly offered: number;
  readonly surplus: number;
  /** In what it was offered, since the sample before. */
  readonly change: number;
  /** How much its surplus usually changes. */
  readonly noise: number;
}

interface Pod {
  readonly before: Bypass | undefined;
  readonly sample: Sample | undefined;
  readonly isFresh: boolean;
  /** Of the route's traffic, over the time of its sample. */
  readonly share: number;
}

/** A count between two scrapes can be out by a request at each of them. */
const MISCOUNTED = 2;

function changeOf({ before, sample, isFresh }: Pod): number {
  if (!before || sample?.offered === undefined) return 0;
  return isFresh ? Math.abs(sample.offered - before.offered) : before.change;
}

export function bypassesOf(pods: readonly Pod[], noiseMargin: number): (Bypass | undefined)[] {
  const counted = filterMap(pods, (pod) =>
    pod.sample?.offered === undefined ? undefined : { pod, offered: pod.sample.offered, requests: pod.sample.requests },
  );
  // No pod gets less than its share of the route, so those that get least for their shares show the route's rate.
  // A share of under half the mean is too small to tell.
  const rates = filterMap(counted, ({ offered, pod: { share } }) =>
    2 * share * pods.length > 1 ? offered / share : undefined,
  );
  if (rates.length === 0) return pods.map(({ before }) => before);
  const rate = lowQuartile(rates);

  const offered = mean(counted.map((each) => each.offered));
  const requests = Math.max(1 / MISCOUNTED, mean(counted.map((each) => each.requests)));
  const firstNoise = offered / Math.sqrt(requests);
  // Pods are scraped at different moments, so a change in the whole pool's load first shows as a difference.
  const noise = Math.max(
    median(counted.map(({ pod }) => pod.before?.noise ?? firstNoise)),
    median(counted.map(({ pod }) => changeOf(pod))),
    offered * Math.max(MISCOUNTED / requests, TUNING.leastNoise),
  );
  const margin = TUNING.bypassMargin * noiseMargin * noise;
  // Its samples come in pairs.
  const memory = TUNING.memory / 2;

  return pods.map((pod) => {
    const { before, sample, share, isFresh } = pod;
    if (!isFresh || sample?.offered === undefined) return before;
    const [offered, change] = [sample.offered, changeOf(pod)];
    const surplus = offered - rate * share;
    if (!before) return { load: 0, samples: 0, offered, surplus, change, noise: firstNoise };
    const pair = [surplus, before.surplus];
    // With under one request at a time, a surplus is a few requests that came by chance, and they delay nobody.
    const hasRisen = sample.load > (sample.pace ?? Infinity) && Math.min(...pair) > before.load + margin;
    const hasJumped = hasRisen || Math.max(...pair) < before.load - margin;
    const samples = hasJumped ? pair.length : Math.min(before.samples + 1, memory);
    const load = hasJumped ? mean(pair) : before.load && before.load + (surplus - before.load) / samples;
    return {
      // It has ended once it is nearer to nothing than to the least that can be told.
      load: load < margin / 2 ? 0 : load,
      samples,
      offered,
      surplus,
      change,
      noise: before.noise + (Math.abs(surplus - before.surplus) - before.noise) / memory,
    };
  });
}
