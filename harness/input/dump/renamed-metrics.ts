import { basename } from 'node:path';
import { SERVER_FLAVOURS, type ServerFlavourName } from '../../../mocks/exporters/servers/flavours.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import { DCGM_METRICS, familiesOf } from '../../model/metrics.ts';
import { readSampleLine } from './read-metrics.ts';

let known: Set<string> | undefined;
const knownMetrics = () =>
  (known ??= new Set([
    ...(Object.keys(SERVER_FLAVOURS) as ServerFlavourName[]).flatMap((server) =>
      familiesOf(server).flatMap(({ series }) => series),
    ),
    ...DCGM_METRICS,
  ]));

/** A relabelling rule adds a prefix or replaces it, and OpenTelemetry turns its colon into an underscore. */
const PREFIXED = /^(?:(?:[\w:]*[_:])?(vllm|sglang)[_:]|\w+:)(\w+)$/;

/** The name under which an engine exports a metric that was recorded under another. */
export function originalName(name: string): string | undefined {
  const [, engine, rest] = PREFIXED.exec(name) ?? [];
  if (rest === undefined || name.startsWith(`${engine}:`)) return undefined;
  return (engine ? [engine] : ['vllm', 'sglang'])
    .map((prefix) => `${prefix}:${rest}`)
    .find((one) => knownMetrics().has(one));
}

const metricIn = (text: string) =>
  text.match(/[\w:]+/g)?.find((word) => knownMetrics().has(word) || originalName(word));

/** The labels of a dashboard's column, if its legend or the file's name holds a metric's name. The rest is taken for the pod. */
export function labelsOfLegend(legend: string, file: string): Labels | undefined {
  const sample = readSampleLine(
    `${legend.startsWith('{') ? '_' : ''}${legend.replace(/__name__="([^"]*)",? ?/, '')} 0`,
  );
  const name = metricIn(legend) ?? metricIn(basename(file));
  if (name === undefined) return undefined;
  if (legend.includes('{')) return 'labels' in sample ? { ...sample.labels, __name__: name } : undefined;
  // A function of the metric is not the metric.
  if (legend.includes('(')) return undefined;
  const rest = legend.replace(name, '').replace(/^[\s:|-]+|[\s:|-]+$/g, '');
  return { __name__: name, ...(rest && { [/^[\d.]+(:\d+)?$|^\[/.test(rest) ? 'instance' : 'pod']: rest }) };
}
