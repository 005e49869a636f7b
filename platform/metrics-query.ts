export type Labels = Readonly<Record<string, string>>;

/** One element of a PromQL result. The metric's name, where the query keeps it, is the label `__name__`. */
export interface Sample {
  readonly labels: Labels;
  readonly value: number;
}

/** Evaluates PromQL at one instant. A scalar comes back as one sample with no labels. Rejects on any failure. */
export type InstantQuery = (promql: string, atMs: number) => Promise<Sample[]>;

const NO_SERIES: Labels = {};

/** Works something out from which series a result has, and again only once it has other `labels` objects. */
export function bySeries<Value>(derive: (series: readonly Labels[]) => Value): (samples: readonly Sample[]) => Value {
  const known = new WeakMap<Labels, { series: readonly Labels[]; value: Value }>();
  return (samples) => {
    const first = samples[0]?.labels ?? NO_SERIES;
    const last = known.get(first);
    if (last && hasSeries(samples, last.series)) return last.value;
    const series = samples.map(({ labels }) => labels);
    const value = derive(series);
    known.set(first, { series, value });
    return value;
  };
}

function hasSeries(samples: readonly Sample[], series: readonly Labels[]): boolean {
  for (let place = 0; place < samples.length; place++) if (samples[place]?.labels !== series[place]) return false;
  return samples.length === series.length;
}
