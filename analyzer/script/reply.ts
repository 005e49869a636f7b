import { canonicalAddress } from '../../platform/address.ts';
import { formatDuration } from '../../platform/duration.ts';
import { isObject, type JsonObject } from '../../platform/json.ts';
import type { Rule } from '../../platform/members.ts';
import { sum } from '../../platform/numbers.ts';
import { poolsOf } from '../decide/pools.ts';
import { keysOf, type MemberWeight, weigh } from '../decide/weigh.ts';
import { MAX_OUTPUT_BYTES, type ScriptEnding } from '../ports/script-runner.ts';
import type { AnnotationStyle } from '../settings.ts';

/** What a script that succeeded printed. */
export interface ScriptReply {
  readonly message: string | undefined;
  readonly weights: unknown;
  readonly state: JsonObject | undefined;
}

/** Python's `json` writes NaN and Infinity, which are not JSON. As strings, they can be named in a message. */
const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity/g;
const DECIMAL = /^-?\d+(\.\d+)?([eE][+-]?\d+)?$/;

/** The reply, or in words what the script did instead. */
export function readReply({ stdout, exitCode, stopped }: ScriptEnding, timeoutMs: number): ScriptReply | string {
  if (stopped === 'timeout') return `timed out after ${formatDuration(timeoutMs)}`;
  if (stopped === 'flood') return `flooded its output with more than ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`;
  const reply = parseObject(stdout);
  const message = typeof reply?.message === 'string' ? reply.message : undefined;
  if (reply?.status === 'error') return `reported an error: ${message ?? 'it gave no message'}`;
  if (exitCode !== 0) return exitCode === null ? 'was ended by a signal' : `exited with code ${exitCode}`;
  if (stdout.trim() === '') return 'printed nothing';
  if (!reply) return `printed something other than one JSON object (logs belong on stderr): ${stdout.trim()}`;
  if (reply.status !== 'success') return `gave ${shown(reply.status)} as its status, not "success" or "error"`;
  const state = reply.state ?? undefined;
  if (state !== undefined && !isObject(state)) return `gave ${shown(state)} as its state, not an object`;
  return { message, weights: reply.weights, state };
}

function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(
      text.replace(STRING_OR_NON_FINITE, (token) => (token.startsWith('"') ? token : `"${token}"`)),
    );
    // What is nested too deeply to be written could not be handed back as state.
    JSON.stringify(value);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Weights by address, or in words why they must not reach the route. `pools` holds the members' addresses. */
export function readScriptWeights(given: unknown, pools: readonly (readonly string[])[]): Map<string, number> | string {
  if (!isObject(given)) return `gave ${shown(given)} as its weights, not an object of addresses and numbers`;
  const members = new Set(pools.flat());
  const weights = new Map<string, number>();
  for (const [key, value] of Object.entries(given)) {
    const address = canonicalAddress(key);
    if (address === undefined) return `gave a weight to ${shown(key)}, which is not an IP address`;
    if (!members.has(address)) return `gave a weight to the unknown address ${key}, which is not a ready pod`;
    if (weights.has(address)) return `gave ${address} a weight twice`;
    const weight = typeof value === 'string' && DECIMAL.test(value) ? Number(value) : value;
    if (typeof weight !== 'number' || !Number.isFinite(weight)) {
      return `gave ${key} ${shown(value)} as its weight, which is not a finite number`;
    }
    if (weight < 0) return `gave ${key} the negative weight ${weight}`;
    weights.set(address, weight);
  }
  if (weights.size === 0) return 'gave no weights';
  if ([...weights.values()].every((weight) => weight === 0)) return 'gave weights that are all zero';
  const idle = pools.find((pool) => pool.every((address) => weights.get(address) === 0));
  return idle ? `gave weights that are all zero to the pool of ${idle[0]}` : weights;
}

function shown(value: unknown): string {
  if (value === undefined) return 'nothing';
  if (Array.isArray(value)) return 'a list';
  if (isObject(value)) return 'an object';
  return typeof value === 'string' ? JSON.stringify(value) : String(value);
}

/** The members that a script weighs, in their pools, each with the key that the annotation lists it under. */
export function slotsOf(rules: readonly Rule[], style: AnnotationStyle) {
  const keyOf = keysOf(rules, style);
  return poolsOf(rules, style.scope).map((pool) =>
    pool.flatMap((backend) => backend.members.map((member) => ({ backend, member, key: keyOf(backend) }))),
  );
}

/** A script's weights as it gave them, or scaled where the annotation cannot hold them. A zero stays zero. */
export function scriptWeights(
  given: ReadonlyMap<string, number>,
  rules: readonly Rule[],
  style: AnnotationStyle,
): MemberWeight[] {
  const pools = slotsOf(rules, style).map((pool) =>
    pool.flatMap((slot) => {
      const weight = given.get(slot.member.address);
      return weight === undefined ? [] : { ...slot, weight, reason: `got ${weight} from the script` };
    }),
  );
  const asGiven = pools.flat().map(({ key, member: { address, pod }, weight, reason }) => {
    return { key, address, pod, weight, reason };
  });
  const fits = (weight: number) =>
    style.numbers === 'integer' ? Number.isSafeInteger(weight) : weight <= Number.MAX_SAFE_INTEGER;
  if (asGiven.every(({ weight }) => fits(weight))) return asGiven;

  const shared = pools.map((pool) => {
    const positive = pool.filter(({ weight }) => weight > 0);
    // Through the largest, since the sum of finite numbers need not be finite.
    const largest = Math.max(...positive.map(({ weight }) => weight));
    const whole = sum(positive.map(({ weight }) => weight / largest));
    return positive.map((slot) => ({ ...slot, share: slot.weight / largest / whole }));
  });
  const weighed = shared.filter((pool) => pool.length > 0);
  const { weights } = weigh(weighed, rules, style, []);
  const scaled = new Map(weights.map(({ key, address, weight }) => [`${key} ${address}`, weight]));
  return asGiven.map((entry) => {
    const weight = scaled.get(`${entry.key} ${entry.address}`) ?? 0;
    return { ...entry, weight, reason: `${entry.reason}, scaled to ${weight}` };
  });
}
