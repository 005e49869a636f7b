import type { Labels } from '../../platform/metrics-query.ts';

/** Works something out from a series' labels once, for as long as queries keep giving the same labels object. */
export function bySeries<Value>(derive: (labels: Labels) => Value): (labels: Labels) => Value {
  const known = new WeakMap<Labels, Value>();
  return (labels) => {
    if (!known.has(labels)) known.set(labels, derive(labels));
    return known.get(labels) as Value;
  };
}
