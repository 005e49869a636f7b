import { canonicalAddress } from '../address.ts';
import { isObject } from '../json.ts';
import { messageOf } from '../problems.ts';

export const WEIGHTS_ANNOTATION = 'k8s.f5.com/service-settings';

export const NUMBER_TYPES = ['integer', 'float', 'string'] as const;
export type NumberType = (typeof NUMBER_TYPES)[number];

/** Whether the numbers divide the whole route, or only their own backend. */
export const SCOPES = ['route', 'backend'] as const;
export type Scope = (typeof SCOPES)[number];

export interface WeightEntry {
  /** A Service's name, or a pool's. */
  readonly key: string;
  readonly address: string;
  readonly weight: number;
}

export interface AnnotationProblem {
  readonly code: 'bad-annotation' | 'bad-weight';
  readonly message: string;
}

export interface WeightsReading {
  /** Whatever could be read, in the order written. */
  readonly entries: readonly (WeightEntry & { readonly numberType: NumberType })[];
  /** Whatever could not. */
  readonly problems: readonly AnnotationProblem[];
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const DECIMAL = /^\d+(\.\d+)?([eE][+-]?\d+)?$/;

/** Reads the value of `k8s.f5.com/service-settings`. It never throws and never guesses. */
export function readWeights(text: string): WeightsReading {
  return scan(text, new Set());
}

/** Every address that the text lists, whether or not its weight can be read. */
export function listedAddresses(text: string): Set<string> {
  const listed = new Set<string>();
  scan(text, listed);
  return listed;
}

function scan(text: string, listed: Set<string>): WeightsReading {
  try {
    JSON.parse(text);
  } catch (error) {
    return { entries: [], problems: [{ code: 'bad-annotation', message: `not JSON: ${messageOf(error)}` }] };
  }
  // JSON.parse would hide repeated keys and turn 33.0 into 33, so it gets stand-ins and we keep the spellings.
  const spellings: string[] = [];
  const pools: unknown = JSON.parse(text.replace(STRING_OR_NUMBER, (token) => `"#${spellings.push(token) - 1}"`));
  const spellingOf = (value: unknown): string => {
    if (typeof value === 'string') return spellings[Number(value.slice(1))] as string;
    return Array.isArray(value) ? 'a list' : isObject(value) ? 'an object' : String(value);
  };

  const entries: WeightsReading['entries'][number][] = [];
  const problems: AnnotationProblem[] = [];
  const refuse = (message: string) => problems.push({ code: 'bad-annotation', message });
  if (!isObject(pools)) refuse(`expected an object of pools, got ${spellingOf(pools)}`);
  const seen = new Set<string>();
  for (const [keyStandIn, members] of isObject(pools) ? Object.entries(pools) : []) {
    const key = JSON.parse(spellingOf(keyStandIn)) as string;
    if (!isObject(members)) refuse(`"${key}": expected an object of addresses, got ${spellingOf(members)}`);
    for (const [addressStandIn, value] of isObject(members) ? Object.entries(members) : []) {
      const address = canonicalAddress(JSON.parse(spellingOf(addressStandIn)) as string);
      const place = `${spellingOf(addressStandIn)} under "${key}"`;
      const number = readNumber(spellingOf(value));
      if (address === undefined) refuse(`${place} is not an IP address`);
      else if (seen.has(`${address} ${key}`)) refuse(`${place} is listed twice`);
      else if (number) entries.push({ key, address, ...number });
      else
        problems.push({
          code: 'bad-weight',
          message: `${place} has ${spellingOf(value)}, which is not a weight`,
        });
      seen.add(`${address} ${key}`);
      if (address !== undefined) listed.add(address);
    }
  }
  return { entries, problems };
}

function readNumber(spelling: string): { weight: number; numberType: NumberType } | undefined {
  const isString = spelling.startsWith('"');
  const digits = isString ? (JSON.parse(spelling) as string) : spelling;
  const weight = Number(digits);
  if (!DECIMAL.test(digits) || !Number.isFinite(weight)) return undefined;
  return { weight, numberType: isString ? 'string' : /^\d+$/.test(digits) ? 'integer' : 'float' };
}

/** Writes the value of `k8s.f5.com/service-settings`. Throws on anything that `readWeights` would refuse. */
export function writeWeights(entries: readonly WeightEntry[], numbers: NumberType = 'integer'): string {
  const pools = new Map<string, Map<string, string>>();
  for (const { key, address, weight } of entries) {
    const members = pools.get(key) ?? new Map<string, string>();
    const canonical = canonicalAddress(address);
    if (canonical === undefined) throw new RangeError(`"${address}" is not an IP address`);
    if (members.has(canonical)) throw new RangeError(`${address} is listed twice under "${key}"`);
    if (!Number.isFinite(weight) || weight < 0 || (numbers === 'integer' && !Number.isSafeInteger(weight))) {
      throw new RangeError(`${address} has ${weight}, which is not a weight of type ${numbers}`);
    }
    pools.set(key, members.set(canonical, `"${canonical}":${spellNumber(weight, numbers)}`));
  }
  return `{${[...pools].map(([key, members]) => `${JSON.stringify(key)}:{${[...members.values()].join(',')}}`).join(',')}}`;
}

function spellNumber(weight: number, numbers: NumberType): string {
  if (numbers === 'string') return `"${weight}"`;
  return numbers === 'float' && /^\d+$/.test(String(weight)) ? `${weight}.0` : String(weight);
}

/** Ours, not F5's. On a route or an analyzer, it stands in for the scope of the settings. */
export const SCOPE_ANNOTATION = 'weighbridge/scope';

export const ownScopeOf = (
  object: { readonly metadata: { readonly annotations?: Readonly<Record<string, string>> | undefined } } | undefined,
) => SCOPES.find((scope) => scope === object?.metadata.annotations?.[SCOPE_ANNOTATION]);
