import * as z from 'zod';
import { duration, durationOfAtLeast } from '../../platform/fields.ts';
import { isObject } from '../../platform/json.ts';
import type { Field } from './input/field.ts';
import { exactlyOne, parse, parseMap, REQUIRED } from './input/parse.ts';
import { nearest, shown } from './input/wording.ts';
import { LIMITS } from './limits.ts';
import { readRate } from './rate.ts';
import type { Arrivals, LoadPlan, LoadTarget, TokenCount, Window } from './scenario.ts';
import { type Names, resolveSubject } from './subjects.ts';
import { PLAYBACK, readTrace } from './trace.ts';
import { readWindow, WINDOW } from './windows.ts';

const client = z.strictObject({
  timeout: durationOfAtLeast('1ms').optional(),
  retries: z.int().min(0).max(LIMITS.retries).default(0),
  backoff: duration.prefault('0s'),
  requestsPerConnection: z.int().min(1).default(1),
});

export const LOAD = {
  route: z.string().optional(),
  rule: z.int().min(0).optional(),
  pod: z.string().optional(),
  backend: z.string().optional(),
  rate: z.unknown().optional(),
  burst: z.unknown().optional(),
  concurrency: z.int().min(1).max(LIMITS.concurrency).optional(),
  requests: z.int().min(1).optional(),
  trace: z.string().min(1).optional(),
  ...PLAYBACK,
  promptTokens: z.unknown().optional(),
  outputTokens: z.unknown().optional(),
  ...WINDOW,
  client: client.prefault({}),
};
type Parsed = ReturnType<typeof parseMap<typeof LOAD>>;

export const GOES_WITH = { burst: 'rate', requests: 'concurrency', slice: 'trace', speed: 'trace', repeat: 'trace' };
const SIZE_KEYS = ['promptTokens', 'outputTokens'] as const;
export const tokens = z.int().min(1).max(LIMITS.tokens);
export const uniformTokens = z
  .strictObject({ min: tokens, max: tokens })
  .refine(({ min, max }) => min <= max, { path: ['max'], error: 'must be at least min' });
export const normalTokens = z.strictObject({
  mean: z.number().min(1).max(LIMITS.tokens),
  stddev: z.number().min(0).max(LIMITS.tokens),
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

function readArrivals(field: Field, parsed: Parsed, window: Window): Arrivals | undefined {
  const kind = exactlyOne(field, parsed, ['rate', 'concurrency', 'trace']);
  const { concurrency, requests, trace } = parsed.valid;
  const rate = field.at('rate').isGiven ? readRate(field) : undefined;
  for (const [key, owner] of Object.entries(GOES_WITH)) {
    if (kind && kind !== owner && field.at(key).isGiven) {
      field.at(key).report(`goes with ${owner}, not with ${kind}`, 'key');
    }
  }
  if (kind === 'trace') {
    for (const key of SIZE_KEYS) {
      if (field.at(key).isGiven) field.at(key).report('cannot go with trace, which has its own token counts', 'key');
    }
    return trace === undefined ? undefined : readTrace(field, window);
  }
  const [promptTokens, outputTokens] = SIZE_KEYS.map((key) =>
    field.at(key).isGiven || (kind && !parsed.failed(key)) ? readTokens(field.at(key)) : undefined,
  );
  if (!promptTokens || !outputTokens) return undefined;
  if (rate) return { kind: 'rate', ...rate, promptTokens, outputTokens };
  return concurrency ? { kind: 'concurrency', clients: concurrency, requests, promptTokens, outputTokens } : undefined;
}

function readTarget(field: Field, parsed: Parsed, names: Names): LoadTarget | undefined {
  const key = exactlyOne(field, parsed, ['route', 'pod', 'backend']);
  if (!key) return undefined;
  const { pod, backend, rule } = parsed.valid;
  const route = resolveSubject(field, { [key]: parsed.valid[key], rule }, names, 0);
  if (route) return { route, rule: rule ?? 0 };
  if (pod !== undefined) return { pod };
  return backend === undefined ? undefined : { backend };
}

/** One item of `load`. */
export function readLoad(field: Field, names: Names, durationMs: number): LoadPlan | undefined {
  const parsed = parseMap(field, LOAD);
  const window = readWindow(field, parsed.valid, durationMs);
  const target = readTarget(field, parsed, names);
  const arrivals = readArrivals(field, parsed, window);
  if (!parsed.whole || !target || !arrivals) return undefined;
  const { timeout, retries, backoff, requestsPerConnection } = parsed.whole.client;
  return {
    ...window,
    target,
    arrivals,
    client: { timeoutMs: timeout, retries, backoffMs: backoff, requestsPerConnection },
  };
}
