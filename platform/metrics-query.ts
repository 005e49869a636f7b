export type Labels = Readonly<Record<string, string>>;

/** One element of a PromQL result. The metric's name, where the query keeps it, is the label `__name__`. */
export interface Sample {
  readonly labels: Labels;
  readonly value: number;
}

/** Evaluates PromQL at one instant. A scalar comes back as one sample with no labels. Rejects on any failure. */
export type InstantQuery = (promql: string, atMs: number) => Promise<Sample[]>;
