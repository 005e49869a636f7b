import type { Labels } from '../../../platform/metrics-query.ts';
import type { Series } from '../../exporters/exporter.ts';
import { labelSet, METRIC_NAME } from './label-set.ts';

/** The labels that discovery gave a target, and how they combine with those it exposes. */
export class TargetLabels {
  private readonly labels: ReadonlyMap<string, string>;

  constructor(
    labels: Labels,
    private readonly honorLabels: boolean,
  ) {
    this.labels = new Map(Object.entries(labels).filter(([name, value]) => value !== '' && !name.startsWith('__')));
  }

  /** The value that every series of the target has for this label, if that is settled whatever it exposes. */
  settledValue(name: string): string | undefined {
    return this.honorLabels ? undefined : this.labels.get(name);
  }

  attachTo(series: Series): Labels {
    const exposed = new Map(Object.entries(series.labels)).set(METRIC_NAME, series.name);
    if (this.honorLabels) return labelSet([...this.labels, ...exposed]);

    const stored = new Map([...exposed, ...this.labels]);
    const clashes = [...exposed].filter(([name, value]) => value !== '' && this.labels.has(name));
    for (const [name, value] of clashes.sort(([left], [right]) => left.length - right.length)) {
      let freeName = `exported_${name}`;
      while (stored.get(freeName)) freeName = `exported_${freeName}`;
      stored.set(freeName, value);
    }
    return labelSet(stored);
  }
}
