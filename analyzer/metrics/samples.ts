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

/** Works something out from a series' labels once, for as long as queries keep giving the same labels object. */
export function bySeries<Value>(derive: (labels: Labels) => Value): (labels: Labels) => Value {
  const known = new WeakMap<Labels, Value>();
  return (labels) => {
    if (!known.has(labels)) known.set(labels, derive(labels));
    return known.get(labels) as Value;
  };
}
