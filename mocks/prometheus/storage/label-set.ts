import { memoize } from '../../../platform/grouping.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import type { Series } from '../../exporters/exposition.ts';

export const METRIC_NAME = '__name__';
export const NO_LABELS: Labels = Object.freeze({});

/** Sorts by name and drops empty values. Of two entries with one name, the later wins. */
export function labelSet(entries: Iterable<readonly [string, string]>): Labels {
  const kept = [...new Map(entries)].filter(([, value]) => value !== '');
  return Object.freeze(Object.fromEntries(kept.sort(byName)));
}

/** A missing label reads as empty, even one called `constructor`. */
export function labelValue(labels: Labels, name: string): string {
  return Object.hasOwn(labels, name) ? (labels[name] as string) : '';
}

export function withLabel(labels: Labels, name: string, value: string): Labels {
  return labelSet([...Object.entries(labels), [name, value]]);
}

export function keepLabels(labels: Labels, names: readonly string[]): Labels {
  return labelSet(Object.entries(labels).filter(([name]) => names.includes(name)));
}

export function dropLabels(labels: Labels, names: readonly string[]): Labels {
  if (!names.some((name) => Object.hasOwn(labels, name))) return labels;
  return labelSet(Object.entries(labels).filter(([name]) => !names.includes(name)));
}

/** A series yields the same object at every evaluation. */
export const withoutName = memoize((labels: Labels) => dropLabels(labels, [METRIC_NAME]));

/** Equal for equal label sets, and ordered as Prometheus orders them. */
export const signature = memoize((labels: Labels) =>
  Object.keys(labels)
    .sort()
    .map((name) => `${escapeSeparator(name)}\0${escapeSeparator(labels[name] as string)}`)
    .join('\0'),
);

export function describeLabels(labels: Labels): string {
  const pairs = Object.entries(labels).filter(([name]) => name !== METRIC_NAME);
  const inside = pairs.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(', ');
  return `${labelValue(labels, METRIC_NAME)}{${inside}}`;
}

export function inLabelOrder<Item>(bySignature: ReadonlyMap<string, Item>): Item[] {
  return [...bySignature].sort(byName).map(([, item]) => item);
}

export function byName([left]: readonly [string, unknown], [right]: readonly [string, unknown]): number {
  return left < right ? -1 : Number(left > right);
}

function escapeSeparator(text: string): string {
  if (!text.includes('\0') && !text.includes('\x01')) return text;
  return text.replaceAll('\x01', '\x01\x02').replaceAll('\0', '\x01\x01');
}

export interface LabelFilter {
  readonly name: string;
  matches(value: string): boolean;
}

/** The labels that discovery gave a target, and how they combine with those it exposes. */
export class TargetLabels {
  private readonly labels: ReadonlyMap<string, string>;

  constructor(
    labels: Labels,
    private readonly honorLabels: boolean,
  ) {
    this.labels = new Map(Object.entries(labels).filter(([name, value]) => value !== '' && !name.startsWith('__')));
  }

  /** Whether no series of the target can pass, whatever it exposes. */
  rulesOut(filter: LabelFilter): boolean {
    const value = this.honorLabels ? undefined : this.labels.get(filter.name);
    return value !== undefined && !filter.matches(value);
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
