import * as z from 'zod';
import { DCGM_FIELDS, namesOf } from '../../mocks/exporters/dcgm-fields.ts';
import { type ExtraSeries, isChangedBy, type SeriesChange } from '../../mocks/exporters/extra-series.ts';
import { SERVER_FLAVOURS, type ServerFlavourName } from '../../mocks/exporters/flavours.ts';
import { signature } from '../../mocks/prometheus/label-set.ts';
import type { Backends } from './backends.ts';
import type { Field } from './input/field.ts';
import { parseMap } from './input/parse.ts';
import { shown, unknownWord } from './input/wording.ts';
import { ANY_SERVER } from './omitted-metrics.ts';
import type { BackendPlan, ScenarioEvent, SeriesPlan } from './scenario.ts';

export const MOST_SERIES = 1000;
const PROMETHEUS_METRIC =
  /^(up|scrape_(duration_seconds|samples_scraped|samples_post_metric_relabeling|series_added))$/;
const TARGET_LABELS = ['job', 'instance', 'namespace', 'pod'];
const NEVER_FALLS = 'must be at least 0, since a counter never falls';

export const SERIES = {
  name: z.string().regex(/^[a-z_:][\w:]*$/i, 'expected a metric name: letters, digits, _ and :, with no digit first'),
  labels: z.record(z.string(), z.string().min(1)).default({}),
  type: z.enum(['gauge', 'counter']).default('gauge'),
  value: z.number(),
  pod: z.string().optional(),
};

/** `series` of a backend. */
export function readSeries(list: Field, server: ServerFlavourName | undefined): SeriesPlan[] {
  const items = list.items().slice(0, MOST_SERIES);
  const owners = items.length > 0 ? ownersOfMetrics(server) : new Map<string, string>();
  const plans: SeriesPlan[] = [];
  for (const field of items) {
    const { valid, whole } = parseMap(field, SERIES);
    checkLabelNames(field.at('labels'));
    const { name = '' } = valid;
    const owner = PROMETHEUS_METRIC.test(name) ? 'Prometheus' : owners.get(name);
    if (owner) field.at('name').report(`${name} is already a metric of ${owner}; choose another name`);
    if (!whole) continue;
    if (whole.type === 'counter' && whole.value < 0) field.at('value').report(NEVER_FALLS);
    const namesakes = plans.filter((plan) => plan.name === name);
    const unlike = namesakes.find(({ type }) => type !== whole.type);
    if (unlike) field.at('type').report(`${name} is a ${unlike.type} above, and cannot also be a ${whole.type}`);
    if (namesakes.some(({ pod, labels }) => pod === whole.pod && signature(labels) === signature(whole.labels))) {
      field.at('name').report(`${name} is listed twice with the same labels and pod`);
    }
    plans.push(whole);
  }
  return plans;
}

/** An entry for the pod replaces one for the whole backend that has the same name and labels. */
export function seriesOfPod({ series }: BackendPlan, pod: string): ExtraSeries[] {
  const entries = [undefined, pod].flatMap((owner) => series.filter((plan) => plan.pod === owner));
  return [...new Map(entries.map((plan) => [`${plan.name} ${signature(plan.labels)}`, plan])).values()];
}

/** Once every backend and every pod is known: checks the `pod` of each series, and what each `set-series` names. */
export function checkSeries(
  list: Field,
  backends: Backends,
  events: readonly { field: Field; step: ScenarioEvent }[],
): void {
  for (const backend of list.items()) {
    const name = backend.at('name').text;
    for (const series of backend.at('series').items()) {
      const owner = backends.findByPod(series.at('pod'));
      if (owner && owner.name !== name) series.at('pod').report(`is a pod of ${owner.name}, not of ${name}`);
    }
  }
  for (const { field, step } of events) {
    if (step.do === 'set-series') checkChange(field, step.fields as unknown as SeriesChange, backends);
  }
}

function checkChange(field: Field, change: SeriesChange, backends: Backends): void {
  const pod = field.at('pod').text;
  const backend = backends.findByPod(field.at('pod'))?.name ?? field.at('backend').text;
  const reached = backends.plans
    .filter(({ name }) => name === (backend ?? name))
    .flatMap((plan) => (pod === undefined ? plan.series : seriesOfPod(plan, pod)));
  const names = [...new Set(reached.map(({ name }) => name))];
  const changed = reached.filter((series) => isChangedBy(series, change));
  const target = pod ?? backend ?? 'the scenario';
  if (names.length === 0)
    field.at('name').report(`${target} has no series; define ${shown(change.name)} in backends[].series`);
  else if (!names.includes(change.name))
    field.at('name').report(`on ${target}, ${unknownWord('series', change.name, names)}`);
  else if (changed.length === 0)
    field.at('labels').report(`on ${target}, no series of ${change.name} has these labels`);
  else if (change.value < 0 && changed.some(({ type }) => type === 'counter')) field.at('value').report(NEVER_FALLS);
}

function checkLabelNames(labels: Field): void {
  for (const name of labels.keys()) {
    const refuse = (message: string) => labels.at(name).report(message, 'key');
    if (TARGET_LABELS.includes(name)) refuse(`Prometheus sets the label ${name} itself`);
    else if (!/^(?!__)[a-z_]\w*$/i.test(name))
      refuse('expected a label name: letters, digits and _, with no digit or __ first');
  }
}

function ownersOfMetrics(server: ServerFlavourName | undefined): Map<string, string> {
  const owners = new Map(DCGM_FIELDS.flatMap(namesOf).map((name): [string, string] => [name, 'DCGM']));
  if (server === undefined) return owners;
  for (const family of SERVER_FLAVOURS[server].metrics(ANY_SERVER)) {
    for (const { name } of [family, ...family.groups.flatMap(({ series }) => series)]) owners.set(name, server);
  }
  return owners;
}
