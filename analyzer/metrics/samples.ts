import type { Labels, Sample } from '../../platform/metrics-query.ts';

export const SAMPLED_AT = 'sampled_at';

/**
 * PromQL for when these metrics were scraped, in seconds, marked so that it can travel with their values. Each name
 * is asked alone: `timestamp` drops names, and Prometheus refuses a result in which two series then look alike.
 */
export function sampleTimeQuery(names: readonly string[]): string {
  const times = names.map((name) => `timestamp(${name})`).join(' or ');
  return `label_replace(${times}, "signal", "${SAMPLED_AT}", "", "")`;
}

export const isSampleTime = (labels: Labels) => labels.signal === SAMPLED_AT;

export const finite = (samples: readonly Sample[]) => samples.filter(({ value }) => Number.isFinite(value));

/** Where some series are in a result. It stays the same from cycle to cycle, so the labels are read only once. */
export type Places = readonly number[];

export const valuesAt = (samples: readonly Sample[], places: Places, factor = 1) =>
  places.map((place) => (samples[place] as Sample).value * factor);
