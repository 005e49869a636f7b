import type { Exposition, MetricFamily, Series } from './exporter.ts';

/** The text that goes before each value, and then the text after the last. */
const templates = new WeakMap<readonly MetricFamily[], readonly string[]>();

/** A `/metrics` page in Prometheus's text format, version 0.0.4. */
export function renderExposition({ families, values }: Exposition): string {
  const template = templates.get(families) ?? templateOf(families);
  templates.set(families, template);
  let page = '';
  values.forEach((value, index) => {
    page += `${template[index]}${renderValue(value)}\n`;
  });
  return page + template[values.length];
}

function templateOf(families: readonly MetricFamily[]): string[] {
  const template: string[] = [];
  let comments = '';
  for (const { name, type, help, series } of families) {
    comments += `# HELP ${name} ${escapeText(help)}\n# TYPE ${name} ${type}\n`;
    for (const one of series) {
      template.push(`${comments}${renderSeries(one)} `);
      comments = '';
    }
  }
  return [...template, comments];
}

function renderSeries({ name, labels }: Series): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escapeText(text).replaceAll('"', '\\"')}"`);
  return pairs.length === 0 ? name : `${name}{${pairs.join(',')}}`;
}

function escapeText(text: string): string {
  return text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
}

function renderValue(value: number): string {
  if (value === Infinity) return '+Inf';
  return value === -Infinity ? '-Inf' : String(value);
}

export function renderBound(bound: number): string {
  if (bound === Infinity) return '+Inf';
  return Number.isInteger(bound) ? bound.toFixed(1) : String(bound);
}
