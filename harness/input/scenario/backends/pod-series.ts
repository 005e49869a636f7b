import * as z from 'zod';
import type { ServerFlavourName } from '../../../../mocks/exporters/servers/flavours.ts';
import { signature } from '../../../../mocks/prometheus/storage/label-set.ts';
import { unknownWord } from '../../../../platform/wording.ts';
import { NEVER_FALLS } from '../../../behaviour/events/set-series.ts';
import { DCGM_METRICS, familiesOf, PROMETHEUS_METRICS } from '../../../model/metrics.ts';
import type { SeriesPlan } from '../../../model/scenario.ts';
import type { Field } from '../../document/field.ts';
import { exactlyOne, parse, parseMap } from '../../document/parse.ts';

export const MAX_SERIES = 1000;
const TARGET_LABELS = ['job', 'instance', 'namespace', 'pod'];

export const SERIES = {
  name: z
    .string()
    .regex(/^[a-z_:][\w:]*$/i, 'expected a metric name: letters, digits, _ and :, with no digit first')
    .describe('A metric name that the server, DCGM and Prometheus do not use.'),
  labels: z
    .record(z.string(), z.string().min(1))
    .default({})
    .describe('Its labels. Prometheus adds `job`, `instance`, `namespace` and `pod`.'),
  type: z
    .enum(['gauge', 'counter'])
    .default('gauge')
    .describe('A counter starts from 0 with the pod, and again after a crash.'),
  value: z.number().optional().describe("A gauge's value, or how much a counter rises in a second."),
  mirrors: z
    .string()
    .optional()
    .describe(
      "In place of `value` and `type`: one of the server's own families, such as `vllm:num_requests_waiting`, which it repeats with `labels` added.",
    ),
  pod: z
    .string()
    .optional()
    .describe('Only this pod has it. It replaces an entry for every pod that has the same name and labels.'),
};

/** `series` of a backend. */
export function readSeries(list: Field, server: ServerFlavourName | undefined): SeriesPlan[] {
  const items = list.items().slice(0, MAX_SERIES);
  const owners = items.length > 0 ? ownersOfMetrics(server) : new Map<string, string>();
  const plans: SeriesPlan[] = [];
  for (const field of items) {
    const parsed = parseMap(field, SERIES);
    const { valid } = parsed;
    const whole = parsed.whole && { ...parsed.whole, value: parsed.whole.value ?? 0 };
    if (exactlyOne(field, parsed, ['value', 'mirrors']) === 'mirrors') checkMirror(field, valid.mirrors, server);
    checkLabelNames(field.at('labels'));
    const { name = '' } = valid;
    const owner = PROMETHEUS_METRICS.includes(name) ? 'Prometheus' : owners.get(name);
    if (owner) field.at('name').report(`${name} is already a metric of ${owner}; choose another name`);
    if (!whole) continue;
    if (whole.type === 'counter' && whole.value < 0) field.at('value').report(NEVER_FALLS);
    const namesakes = plans.filter((plan) => plan.name === name);
    const unlike = namesakes.find(({ type }) => type !== whole.type);
    if (namesakes.some(({ mirrors }) => mirrors !== whole.mirrors))
      field.at('name').report(`${name} is defined in another way above`);
    if (unlike) field.at('type').report(`${name} is a ${unlike.type} above, and cannot also be a ${whole.type}`);
    if (namesakes.some(({ pod, labels }) => pod === whole.pod && signature(labels) === signature(whole.labels))) {
      field.at('name').report(`${name} is listed twice with the same labels and pod`);
    }
    plans.push(whole);
  }
  return plans;
}

function checkMirror(entry: Field, family: string | undefined, server: ServerFlavourName | undefined): void {
  if (entry.has('type')) entry.at('type').report('cannot go with mirrors, which keeps the type of its family');
  if (entry.has('labels', 'le')) entry.at('labels', 'le').report("is a histogram's own label");
  const families = server ? familiesOf(server).map(({ name }) => name) : [];
  if (server && family !== undefined && !families.includes(family))
    entry.at('mirrors').report(unknownWord(`${server} metric`, family, families));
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
  const owners = new Map(DCGM_METRICS.map((name): [string, string] => [name, 'DCGM']));
  if (server === undefined) return owners;
  for (const { name, series } of familiesOf(server)) for (const each of [name, ...series]) owners.set(each, server);
  return owners;
}

/** `omitMetrics` of a backend. Omitting what it never serves would test nothing, so that is an error. */
export function readOmittedMetrics(list: Field, server: ServerFlavourName | undefined): string[] {
  if (server === undefined || list.items().length === 0) return [];
  const families = familiesOf(server);
  const served = [...families.map(({ name }) => name), ...DCGM_METRICS];
  return list.items().flatMap((field) => {
    const name = parse(field, z.string());
    if (name === undefined || served.includes(name)) return name ?? [];
    return field.report(unknownWord(`${server} or DCGM metric`, name, served)) ?? [];
  });
}
