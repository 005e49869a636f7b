import * as z from 'zod';
import { formatDuration, parseDuration } from './duration.ts';

const expected = (what: string) => ({
  error: ({ input }: { input?: unknown }) =>
    input === undefined ? undefined : `expected ${what}, got ${JSON.stringify(input)}`,
});

const A_DURATION = expected('a duration such as 500ms, 10s, 5m or 1h30m');

/** Written as `10s`, held as milliseconds. */
export const duration = z.codec(
  z.string(A_DURATION).refine((text) => parseDuration(text) !== undefined, A_DURATION),
  z.number(),
  { decode: (text) => parseDuration(text) as number, encode: formatDuration },
);

export const durationOfAtLeast = (least: string) =>
  duration.refine((durationMs) => durationMs >= (parseDuration(least) as number), `must be at least ${least}`);

const A_PERCENT = expected('a percent from 0 to 100, such as 5 or 5%');

/** Written as `5` or `5%`, held as 5. */
export const percent = z.codec(
  z.union([z.number(), z.string().regex(/^\d+(\.\d+)? ?%$/, A_PERCENT)], A_PERCENT),
  z.number().min(0, A_PERCENT).max(100, A_PERCENT),
  { decode: (value) => Number.parseFloat(String(value)), encode: (value) => value },
);

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const A_NAME = expected('an RFC 1123 name: lower-case letters, digits and "-", with a letter or digit at each end');

export const LABEL_PATTERN = new RegExp(`^${LABEL}$`);
export const SUBDOMAIN_PATTERN = new RegExp(`^${LABEL}(\\.${LABEL})*$`);

/** What Kubernetes allows for a namespace or a Service. */
export const labelName = z.string().max(63).regex(LABEL_PATTERN, A_NAME);

/** What Kubernetes allows for most other objects. */
export const objectName = z.string().max(253).regex(SUBDOMAIN_PATTERN, A_NAME);

/** What a key declares beyond its type and its description. */
interface KeyTraits {
  /** What may be written, where the reader takes the value apart by hand to give better messages. */
  readonly written?: () => z.ZodType;
  /** Why only `sim` can run this value, if that is so. */
  simOnly?(value: unknown): string | false;
}

const TRAITS = new WeakMap<z.core.$ZodType, KeyTraits>();

export const traitsOf = (key: z.core.$ZodType): KeyTraits => TRAITS.get(key) ?? {};

export function withTraits<Key extends z.ZodType>(
  key: Key,
  traits: Omit<KeyTraits, 'simOnly'> & { simOnly?(value: z.output<Key>): string | false },
): Key {
  TRAITS.set(key, { ...traitsOf(key), ...traits });
  return key;
}

/** A key whose value has a reader of its own. */
export const readByHand = (description: string, written: () => z.ZodType) =>
  withTraits(z.unknown().optional().describe(description), { written });

/** A list whose items have a reader of their own. */
export const listByHand = <List extends z.ZodType>(list: List, description: string, item: () => z.ZodType) =>
  withTraits(list.describe(description), { written: () => z.array(item()) });
