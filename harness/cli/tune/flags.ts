import type { Ladder } from '../../../analyzer/decide/ladder.ts';
import { analyzerAssumptions, customLadder } from '../../../analyzer/settings.ts';
import { analyzerSpec, type MetricsSource } from '../../../analyzer/spec.ts';
import { formatDuration, parseDuration } from '../../../platform/duration.ts';
import { percent } from '../../../platform/fields.ts';
import { unknownWord } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import { OWN, PRESETS, type Space } from '../../tools/tune/candidates.ts';
import { DEFAULT_OBJECTIVE } from '../../tools/tune/plan.ts';
import { CONTEXT_OPTIONS } from '../flags/context.ts';
import { type FlagsOf, JSON_OPTION, OVERRIDES, option, workersOption } from '../flags/options.ts';
import { MAX_SEEDS, parseSeed, parseShard, refuseValue, wholeNumber } from '../flags/values.ts';

const DEFAULT_SEEDS = 10;
export const SCHEDULES = ['10s', '30s', '1m', OWN];
const SOURCES: readonly (readonly MetricsSource[])[] = [['NIM'], ['vLLM'], ['DCGM'], ['NIM', 'DCGM'], ['vLLM', 'DCGM']];
const CONSTANTS = Object.keys(analyzerAssumptions.shape).filter((name) => name !== 'ladder');

const each =
  <Item>(parse: (text: string) => Item) =>
  (text: string, earlier: readonly Item[] = []) => [...earlier, ...itemsOf(text).map(parse)];

const { ttftMs, itlMs, attainmentPercent } = DEFAULT_OBJECTIVE;
const orElse = (limit: string) => `(default: the scenario's, or ${limit})`;

export const TUNE_OPTIONS = {
  seeds: option('<count>', 'how many seeds each candidate runs on', wholeNumber(1, MAX_SEEDS)).default(DEFAULT_SEEDS),
  seed: option('<number>', "the first seed (default: the scenario's)", parseSeed),
  pods: option(
    '<list>',
    'also find the fewest pods that meet the objective, among counts such as 4,5,6 or 2-20',
    parsePods,
  ),
  backend: option('<name>', 'the backend to resize, if there are several'),
  ttft: option('<duration>', `limit on time to first token ${orElse(formatDuration(ttftMs))}`, parseLimit),
  itl: option('<duration>', `limit on inter-token latency ${orElse(formatDuration(itlMs))}`, parseLimit),
  rejected: option('<percent>', `limit on rejected requests ${orElse('no limit')}`, parsePercent),
  attainment: option(
    '<percent>',
    `minimum percent of admitted requests within both latency limits (default: ${attainmentPercent} if you set a limit; 50 in version 1)`,
    parsePercent,
  ),
  presets: option('<list>', `capacity-reduction presets to try (default: ${PRESETS})`, each(parsePreset)),
  schedules: option(
    '<list>',
    `schedules to try, where own is the scenario's (default: ${SCHEDULES})`,
    each(parseSchedule),
  ),
  sources: option('<list>', `metric sources to try, such as vLLM,vLLM+DCGM (default: ${OWN})`, each(parseSources)),
  parameter: option('<key=list>', "values of a custom script's parameter to try (repeatable)", addParameter),
  ladder: option('<steps>', "also try a ladder such as 15,30,60x2; not in F5's product (repeatable)", addLadder),
  constant: option(
    '<name=list>',
    "also try these values of an analyzer constant; not in F5's product (repeatable)",
    addConstant,
  ),
  ...OVERRIDES,
  workers: workersOption(),
  out: option('<folder>', 'write the reports to this folder, and save each run there for resuming'),
  shard: option('<i/n>', 'run only shard i of n of the next stage, counting from 1', parseShard),
  json: JSON_OPTION,
  ...CONTEXT_OPTIONS,
};
export type TuneFlags = FlagsOf<typeof TUNE_OPTIONS>;

const itemsOf = (text: string) => text.split(',').flatMap((item) => item.trim() || []);
const numberOrText = (text: string) => (/^-?\d*\.?\d+$/.test(text) ? Number(text) : text);

function parseLimit(text: string): number {
  return parseDuration(text) ?? refuseValue('Write a duration such as 500ms or 2s.');
}

function parsePercent(text: string): number {
  return percent.safeParse(numberOrText(text)).data ?? refuseValue('Write a percent from 0 to 100.');
}

function parsePreset(text: string) {
  return PRESETS.find((preset) => preset === text) ?? refuseValue(`Choose among ${PRESETS.join(', ')}.`);
}

function parseSchedule(text: string): string {
  if (text === OWN || analyzerSpec.shape.schedule.safeParse(text).success) return text;
  return refuseValue(`Write ${OWN}, or a whole number and s, m, h or d that comes to at least 10s.`);
}

function parseSources(text: string): Space['sources'][number] {
  if (text === OWN) return OWN;
  const found = SOURCES.find((sources) => sources.join('+').toLowerCase() === text.toLowerCase());
  return found ?? refuseValue(`Choose among ${[OWN, ...SOURCES.map((sources) => sources.join('+'))].join(', ')}.`);
}

function addLadder(text: string, earlier: readonly Ladder[] = []): Ladder[] {
  const [, steps = '', periods = '1'] = /^([\d, ]+)(?:x(\d+))?$/.exec(text) ?? [];
  const { data } = customLadder.safeParse({ steps: itemsOf(steps).map(Number), periods: Number(periods) });
  const advice = 'Write rising percents from 1 to 99, such as 15,30,60, and add x2 to evaluate every second period.';
  return [...earlier, data ?? refuseValue(advice)];
}

function addParameter(text: string, earlier: Space['parameters'] = []): Space['parameters'] {
  const [, key = '', list = ''] = /^\s*([^=]*[^=\s])\s*=(.*)$/.exec(text) ?? [];
  const values = itemsOf(list);
  if (values.length === 0) refuseValue('Write a key and its values, such as threshold=5,10,20.');
  if (earlier.some((other) => other.key === key)) refuseValue(`Give all the values of ${key} in one list.`);
  return [...earlier, { key, values }];
}

function addConstant(text: string, earlier: Space['constants'] = []): Space['constants'] {
  const [, name = '', list = ''] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  const values = itemsOf(list).map(numberOrText);
  if (values.length === 0) refuseValue('Write a name and its values, such as saturatedQueue=2,10.');
  if (!CONSTANTS.includes(name)) refuseValue(unknownWord('constant', name, CONSTANTS));
  return [...earlier, ...values.map((value) => ({ name, value }))];
}

function parsePods(text: string): number[] {
  const counts = text.split(',').flatMap((item) => {
    const [from = 0, until = from] = item.trim().split('-', 2).map(wholeNumber(1, LIMITS.pods));
    if (until < from) refuseValue('Write the lower number first, such as 2-20.');
    return Array.from({ length: until - from + 1 }, (_, more) => from + more);
  });
  return [...new Set(counts)].sort((a, b) => a - b);
}
