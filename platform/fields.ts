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
