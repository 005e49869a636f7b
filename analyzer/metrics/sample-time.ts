import type { Labels } from '../../platform/metrics-query.ts';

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
