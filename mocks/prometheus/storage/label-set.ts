import { memoize } from '../../../platform/grouping.ts';
import type { Labels } from '../../../platform/metrics-query.ts';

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

export function byName([left]: readonly [string, unknown], [right]: readonly [string, unknown]): number {
  return left < right ? -1 : Number(left > right);
}

function escapeSeparator(text: string): string {
  if (!text.includes('\0') && !text.includes('\x01')) return text;
  return text.replaceAll('\x01', '\x01\x02').replaceAll('\0', '\x01\x01');
}
