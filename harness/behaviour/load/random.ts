import seedrandom from 'seedrandom';
import type { TokenCount } from '../../model/arrivals.ts';

/** Uniform from 0 up to 1. */
export type Random = () => number;

export type Streams = (purpose: string) => Random;

/** One stream for each purpose, so that what a policy does with a request never changes the next one. */
export function randomStream(seed: number, purpose: string): Random {
  return seedrandom.alea(`${seed}/${purpose}`);
}

/** Draws token counts. A wide spread is log-normal, since cutting a normal one off at 1 would shift its mean. */
export function tokenSampler(count: TokenCount, random: Random): () => number {
  if (typeof count === 'number') return () => count;
  if ('min' in count) return () => count.min + Math.floor(random() * (count.max - count.min + 1));
  const { mean, stddev } = count;
  const normal = normalSampler(random);
  if (3 * stddev <= mean) return () => Math.max(1, Math.round(mean + stddev * normal()));
  const sigma = Math.sqrt(Math.log1p((stddev / mean) ** 2));
  return () => Math.max(1, Math.round(mean * Math.exp(sigma * normal() - sigma ** 2 / 2)));
}

/** Box and Muller's method, which gives two values at a time. */
function normalSampler(random: Random): () => number {
  const pair = new Float64Array(2);
  let left = 0;
  return () => {
    if (left === 0) {
      const radius = Math.sqrt(-2 * Math.log(1 - random()));
      const angle = 2 * Math.PI * random();
      pair[0] = radius * Math.cos(angle);
      pair[1] = radius * Math.sin(angle);
      left = 2;
    }
    return pair[--left] as number;
  };
}
