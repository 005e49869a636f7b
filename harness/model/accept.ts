import type { Notice } from '../../reports/run/result.ts';

/** These mean that a verdict would not be about the user's system, so each fails a scenario unless it is accepted. */
export const BLOCKING_CODES: readonly string[] = [
  'not-modelled',
  'missing-service',
  'no-reference-grant',
  'route-not-accepted',
  'picker-not-enabled',
  'cannot-start',
  'not-scraped',
  'stale-override',
];

/** An entry of `accept`. */
export interface Acceptance {
  readonly code: string;
  /** A `*` stands for any text. */
  readonly subject: string;
  readonly reason?: string | undefined;
}

type Accepted = Pick<Notice, 'code' | 'subject'>;

function matches(pattern: string, text: string): boolean {
  const [start = '', ...parts] = pattern.split('*');
  const end = parts.pop();
  if (end === undefined) return text === start;
  let offset = start.length;
  for (const part of parts) {
    const found = text.indexOf(part, offset);
    if (found < 0) return false;
    offset = found + part.length;
  }
  return text.startsWith(start) && text.slice(offset).endsWith(end);
}

const covers = (entry: Acceptance, { code, subject = '' }: Accepted) =>
  entry.code === code && matches(entry.subject, subject);

export const acceptanceOf = (entries: readonly Acceptance[], notice: Accepted) =>
  entries.find((entry) => covers(entry, notice));

/** A warning that is accepted becomes a note, which every report still lists. */
export function withAcceptance<Given extends Accepted & Pick<Notice, 'level' | 'message'>>(
  entries: readonly Acceptance[],
  notice: Given,
): Given & Pick<Notice, 'accepted'> {
  const entry = notice.level === 'warning' ? acceptanceOf(entries, notice) : undefined;
  if (!entry) return notice;
  const message = `accepted${entry.reason ? ` (${entry.reason})` : ''}: ${notice.message}`;
  return { ...notice, level: 'info', message, accepted: entry.reason ?? '' };
}

export function unusedAcceptances(entries: readonly Acceptance[], notices: readonly Accepted[]) {
  return entries
    .filter((entry) => !notices.some((notice) => covers(entry, notice)))
    .map(({ code, subject }) => ({
      level: 'info' as const,
      code: 'accept-unused',
      message: `no ${code} matches ${JSON.stringify(subject)}, so that entry of accept can go`,
    }));
}

/** As it goes under `accept`. */
export const entryFor = ({ code, subject = '*' }: Accepted) =>
  `- { code: ${code}, subject: ${JSON.stringify(subject)}, reason: "say why" }`;
