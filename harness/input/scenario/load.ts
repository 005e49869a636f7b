import * as z from 'zod';
import { formatDuration } from '../../../platform/duration.ts';
import { duration, durationOfAtLeast, readByHand } from '../../../platform/fields.ts';
import { isObject, valueAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { listOf, nearest, shown } from '../../../platform/wording.ts';
import { routeName, ruleIndex } from '../../behaviour/declaration.ts';
import type { Arrivals, RequestSizes, TokenCount } from '../../model/arrivals.ts';
import { LIMITS } from '../../model/limits.ts';
import { type BackendPlan, type LoadPlan, servedNamesOf, sharesPrefixes, type Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import { anyOf, exactlyOneOf, has, mapOf, unless, when } from '../document/json-schema.ts';
import type { ParsedMap } from '../document/parse.ts';
import { exactlyOne, parse, parseMap, REQUIRED } from '../document/parse.ts';
import { REQUEST, type Routing } from './manifests/requests.ts';
import { burst, ramp, rateOrSilence, rateTable, readRate } from './rate.ts';
import { type Names, readWindow, resolveSubject, WINDOW } from './subjects.ts';
import { PLAYBACK, readTrace } from './trace.ts';
import type { Format } from './version-1.ts';

const client = z.strictObject({
  timeout: durationOfAtLeast('1ms')
    .optional()
    .describe('How long a client waits for each attempt. By default, for ever.'),
  retries: z.int().min(0).max(LIMITS.retries).default(0).describe('How many times it tries again.'),
  backoff: duration.prefault('0s').describe('The wait before the first retry. It doubles with each further one.'),
  requestsPerConnection: z.int().min(1).default(1).describe('How many requests it sends on one connection.'),
});

const rangeOf = <End extends z.ZodType<number>>(end: End) =>
  z.union(
    [
      end,
      z
        .strictObject({ min: end.describe('The least.'), max: end.describe('The most.') })
        .refine((ends) => Number(valueAt(ends, 'min')) <= Number(valueAt(ends, 'max')), {
          path: ['max'],
          error: 'must be at least min',
        }),
    ],
    {
      error: ({ input }) =>
        isObject(input) ? 'expected {min, max}, with min at most max' : end.safeParse(input).error?.issues[0]?.message,
    },
  );

const session = z.strictObject({
  turns: rangeOf(z.int().min(1).max(LIMITS.turns)).describe('The requests in a conversation.'),
  thinkTime: rangeOf(duration).prefault('0s').describe('From the end of an answer until the next request.'),
});

const clients = z.int().min(1).max(LIMITS.concurrency);

const LOAD = {
  route: routeName.optional().describe('Send through the ingress, to this route.'),
  rule: ruleIndex.describe("One of the route's rules, counted from 0. By default, the first."),
  request: REQUEST.optional().describe("What each request says. With no `rule`, the routes' matches then choose one."),
  pod: z.string().optional().describe('Send to this pod, past the ingress.'),
  backend: z.string().optional().describe('Send to this backend, past the ingress.'),
  rate: readByHand(
    "Poisson arrivals a second, in all. `{from, to}` ramps evenly between two rates over the load's window, and `{file}` follows a table of times and rates.",
    () => z.union([rateOrSilence, ramp, rateTable]),
  ),
  burst: readByHand(
    'With `rate`: `{every, for, rate}`. Each period of `every` (at least `1s`) opens with `for` at this rate in place of the other, which may then be 0.',
    () => burst,
  ),
  concurrency: clients.optional().describe('How many clients each send again when answered.'),
  requests: z.int().min(1).optional().describe('With `concurrency`: the most requests in all.'),
  trace: z
    .string()
    .min(1)
    .optional()
    .describe('A file of requests to replay, relative to the scenario. It has its own token counts.'),
  ...PLAYBACK,
  promptTokens: readByHand(
    'The length of a prompt, required without `trace`: a number, `{min, max}` or `{mean, stddev}`, which is normal, or log-normal once `stddev` is over a third of `mean`.',
    tokenCount,
  ),
  outputTokens: readByHand('The length of an answer, in the same forms.', tokenCount),
  sharedPrefix: z
    .strictObject({
      tokens: z.int().min(1).max(LIMITS.tokens).describe('The length of each prefix.'),
      groups: z.int().min(1).max(1e9).default(1).describe('How many there are.'),
    })
    .optional()
    .describe(
      '`{tokens, groups}`: a prompt begins with one of `groups` equally likely prefixes, counted within `promptTokens`.',
    ),
  session: readByHand(
    '`{turns, thinkTime}`, each one value or `{min, max}`. An arrival then begins a conversation. `thinkTime` after each answer, it is all sent again with `promptTokens` more.',
    () => session,
  ),
  ...WINDOW,
  client: client.prefault({}).describe('How the clients behave.'),
};
type Parsed = ParsedMap<typeof LOAD>;
type Context = Names & { readonly routing: Routing; readonly format: Format };

const GOES_WITH = {
  burst: 'rate',
  requests: 'concurrency',
  slice: 'trace',
  speed: 'trace',
  repeat: 'trace',
  columns: 'trace',
  timeUnit: 'trace',
};
const SIZE_KEYS = ['promptTokens', 'outputTokens'] as const;
const tokens = z.int().min(1).max(LIMITS.tokens);
const uniformTokens = z
  .strictObject({ min: tokens.describe('The fewest tokens.'), max: tokens.describe('The most tokens.') })
  .refine(({ min, max }) => min <= max, { path: ['max'], error: 'must be at least min' });
const normalTokens = z.strictObject({
  mean: z.number().min(1).max(LIMITS.tokens).describe('The mean number of tokens.'),
  stddev: z.number().min(0).max(LIMITS.tokens).describe('Their standard deviation.'),
});

function tokenCount() {
  return z.union([tokens, uniformTokens, normalTokens]);
}

export const loadShape = () =>
  mapOf(LOAD, {
    dependencies: Object.fromEntries(Object.entries(GOES_WITH).map(([key, owner]) => [key, [owner]])),
    allOf: [
      unless(
        { ...has('request'), not: anyOf(has('route'), has('pod'), has('backend')) },
        exactlyOneOf('route', 'pod', 'backend'),
      ),
      exactlyOneOf('rate', 'concurrency', 'trace'),
      unless(has('trace'), has(...SIZE_KEYS)),
      when(has('trace'), { not: anyOf(...SIZE_KEYS.map((key) => has(key))) }),
    ],
  });

function readTokens(field: Field): TokenCount | undefined {
  if (!field.isGiven) return field.report(REQUIRED);
  if (typeof field.value === 'number') return parse(field, tokens);
  if (!isObject(field.value)) {
    return field.report(`expected a number, {min, max} or {mean, stddev}, got ${shown(field.value)}`);
  }
  const isNormal = field.keys().some((key) => nearest(key, ['mean', 'stddev']));
  return isNormal ? parse(field, normalTokens) : parse(field, uniformTokens);
}

function readArrivals(field: Field, parsed: Parsed, window: Window, format: Format): Arrivals | undefined {
  const kind = exactlyOne(field, parsed, ['rate', 'concurrency', 'trace']);
  const { concurrency, requests, trace } = parsed.valid;
  const rate = field.has('rate') ? readRate(field, window) : undefined;
  for (const [key, owner] of Object.entries(GOES_WITH)) {
    if (kind && kind !== owner && field.has(key)) {
      field.at(key).report(`goes with ${owner}, not with ${kind}`, 'key');
    }
  }
  if (kind === 'trace') {
    for (const key of [...SIZE_KEYS, 'sharedPrefix', 'session']) {
      if (field.has(key)) field.at(key).report('cannot go with trace, which has its own token counts', 'key');
    }
    return trace === undefined ? undefined : readTrace(field, window, format);
  }
  const [promptTokens, outputTokens] = SIZE_KEYS.map((key) =>
    field.has(key) || (kind && !parsed.failed(key)) ? readTokens(field.at(key)) : undefined,
  );
  if (!promptTokens || !outputTokens) return undefined;
  const sizes = { promptTokens, outputTokens, ...readSharing(field, parsed, promptTokens) };
  if (rate) return { kind: 'rate', ...rate, ...sizes };
  return concurrency ? { kind: 'concurrency', clients: concurrency, requests, ...sizes } : undefined;
}

function readSharing(field: Field, { valid: { sharedPrefix } }: Parsed, prompt: TokenCount): Partial<RequestSizes> {
  const longest = typeof prompt === 'number' ? prompt : 'max' in prompt ? prompt.max : prompt.mean + 3 * prompt.stddev;
  if (sharedPrefix && sharedPrefix.tokens > longest)
    field.at('sharedPrefix', 'tokens').report('is more than promptTokens, within which it is counted');
  const turns = field.has('session') ? parse(field.at('session'), session) : undefined;
  return {
    ...(sharedPrefix && { sharedPrefix }),
    ...(turns && { session: { turns: turns.turns, thinkMs: turns.thinkTime } }),
  };
}

type Destination = Pick<LoadPlan, 'target' | 'moves'>;

function readTarget(field: Field, parsed: Parsed, names: Context, window: Window): Destination | undefined {
  const { pod, backend, rule, request } = parsed.valid;
  const keys = ['route', 'pod', 'backend'] as const;
  const isOpen = field.has('request') && !keys.some((key) => field.has(key) || parsed.failed(key));
  const key = isOpen ? 'route' : exactlyOne(field, parsed, keys);
  if (!key) return undefined;
  const route = resolveSubject(field, { [key]: parsed.valid[key], rule }, names, request ? undefined : 0);
  if (request && rule === undefined && (isOpen || route?.kind === 'HTTPRoute'))
    return names.routing.ofRequest(field.at('request'), request, route, window);
  const other = rule !== undefined ? 'rule' : route ? 'an L4Route' : key === 'route' ? undefined : key;
  for (const part of Object.keys(request ?? {}).filter((each) => other && each !== 'model'))
    field.at('request', part).report(`chooses the rule of an HTTPRoute, so it cannot go with ${other}`, 'key');
  if (route) return names.routing.ofRule(route, rule ?? 0, window);
  if (pod !== undefined) return { target: { pod: names.backends.podNamed(pod) } };
  return backend === undefined ? undefined : { target: { backend } };
}

/** A real client names one model, which each pod of its rule must then serve. */
function warnOfMixedModels(field: Field, { target }: Destination, { routes, backends }: Names): void {
  const refs = 'route' in target ? (routes.get(target.route)?.versions[0]?.[target.rule] ?? []) : [];
  const declared = refs.flatMap(({ name, weight }) => (weight > 0 ? backends.named(name) : []));
  const names = declared.flatMap(({ workload, plan }) => (workload && plan?.pods ? [servedNamesOf(plan)] : []));
  if (names[0]?.some((name) => names.every((own) => own.includes(name))) ?? true) return;
  const models = listOf([...new Set(names.map(([first = '']) => first))], 'and');
  const message = `the pods of this load's rule serve ${models}, so some would answer 404 to any one request.model`;
  field.warn('mixed-models', message, models);
}

/** One item of `load`. */
export function readLoad(field: Field, names: Context, durationMs: number): LoadPlan | undefined {
  const parsed = parseMap(field, LOAD);
  const window = readWindow(field, parsed.valid, durationMs);
  const target = readTarget(field, parsed, names, window);
  if (target && !parsed.valid.request?.model) warnOfMixedModels(field, target, names);
  const arrivals = readArrivals(field, parsed, window, names.format);
  if (!parsed.whole || !target || !arrivals) return undefined;
  const { timeout, retries, backoff, requestsPerConnection } = parsed.whole.client;
  return {
    ...window,
    ...target,
    model: parsed.valid.request?.model,
    arrivals,
    client: { timeoutMs: timeout, retries, backoffMs: backoff, requestsPerConnection },
  };
}

export function noteUnusedPrefixes(root: Field, load: readonly LoadPlan[], backends: readonly BackendPlan[]): void {
  if (!load.some(sharesPrefixes) || backends.some(({ profile }) => profile.prefixCaching)) return;
  root.note('prefix-caching-off', 'the prompts share prefixes, but no backend has prefixCaching on');
}

const spelt = (count: number) => Math.round(count).toLocaleString('en-US');

/** A closed loop counts for nothing, since the pods set its pace. */
function expectedRequests({ arrivals, fromMs, untilMs }: LoadPlan): number {
  const windowMs = untilMs - fromMs;
  if (arrivals.kind === 'concurrency') return 0;
  if (arrivals.kind === 'trace') return arrivals.repeatedRequests(windowMs);
  const { perSecond, finalPerSecond = perSecond, burst, session: { turns = 1 } = {} } = arrivals;
  const mostTurns = typeof turns === 'number' ? turns : 'max' in turns ? turns.max : turns.mean;
  const burstMs = burst
    ? Math.floor(windowMs / burst.everyMs) * burst.forMs + Math.min(burst.forMs, windowMs % burst.everyMs)
    : 0;
  const steady = ((windowMs - burstMs) * (perSecond + finalPerSecond)) / 2;
  return (mostTurns * (steady + burstMs * (burst?.perSecond ?? 0))) / 1000;
}

interface RunSize {
  readonly durationMs: number;
  readonly pods: number;
  /** The shorter of the schedule and the scrape interval. */
  readonly stepMs: number;
  readonly load: readonly LoadPlan[];
  readonly checks: readonly Window[];
}

/** Reports values that are each within their limit, and together make a run that would never end. */
export function checkRunSize(root: Field, { durationMs, pods, stepMs, load, checks }: RunSize): void {
  const requests = sum(load.map(expectedRequests));
  if (requests > LIMITS.requests) {
    const limit = `the limit is ${spelt(LIMITS.requests)}, so lower the rate or the duration`;
    root.at('load').report(`sends about ${spelt(requests)} requests; ${limit}`);
  }
  const edges = new Set(checks.flatMap(({ fromMs, untilMs }) => [fromMs, untilMs])).size;
  const crowded = `has windows that start or end at ${edges} different times; the limit is ${LIMITS.windowEdges}`;
  if (edges > LIMITS.windowEdges) root.at('expect').report(crowded);
  const readings = (pods * durationMs) / stepMs;
  if (readings > LIMITS.podReadings) {
    const cause = `reading ${pods} pods every ${formatDuration(stepMs)} makes ${spelt(readings)} readings`;
    const longest = formatDuration(Math.floor(LIMITS.podReadings / pods) * stepMs);
    root.at('duration').report(`${cause}; the limit is ${spelt(LIMITS.podReadings)}, which allows ${longest}`);
  }
}
