import { distance } from 'fastest-levenshtein';
import { formatCount } from './numbers.ts';

export const MAX_SHOWN_CHARACTERS = 60;
/** Above the size of any of our own lists. Only a user's own names can be more. */
const MAX_LISTED = 80;
const MAX_NAMED = 6;

/** `a, b or c` */
export function listOf(words: readonly string[], conjunction: 'and' | 'or' = 'or'): string {
  return words.length < 2 ? words.join('') : `${words.slice(0, -1).join(', ')} ${conjunction} ${words.at(-1)}`;
}

/** `a, b and c`, cut short where there are many. */
export function someOf(all: readonly string[]): string {
  const rest = all.length - MAX_NAMED;
  return listOf(rest > 1 ? [...all.slice(0, MAX_NAMED), `${rest} more`] : all, 'and');
}

/** Such as `2000 requests`, for the messages in a JSON result, which programs may read. */
export const plainCountOf = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Such as `1 request` or `2,000 requests`. */
export function countOf(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatCount(count)} ${count === 1 ? singular : plural}`;
}

export const oneLine = (text: string) => text.trim().replace(/\s+/g, ' ');

/** A user's value, short and on one line. */
export function shown(value: unknown): string {
  if (value === null) return 'nothing';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > MAX_SHOWN_CHARACTERS ? `${value.slice(0, MAX_SHOWN_CHARACTERS)}...` : value);
}

/** Why a stored file of another version is not read. */
export function otherVersion(versions: number | readonly number[], found: unknown): string {
  const known = [versions].flat();
  const isNewer = typeof found === 'number' && found > Math.max(...known);
  const isQuoted = known.some((version) => found === String(version));
  const advice = isNewer ? '; upgrade Weighbridge' : isQuoted ? '; leave out the quotes' : '';
  return `this release reads only version ${listOf(known.map(String))}, not ${shown(found)}${advice}`;
}

/** The known word that `word` is probably a slip for. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  let best: string | undefined;
  let bestDistance = (word.length < 4 ? 1 : Math.max(2, Math.floor(word.length / 3))) + 1;
  for (const candidate of known) {
    if (Math.abs(candidate.length - word.length) >= bestDistance) continue;
    const edits = distance(word.toLowerCase(), candidate.toLowerCase());
    if (edits < bestDistance) [best, bestDistance] = [candidate, edits];
  }
  return best;
}

/** Such as `unknown pod "blu-0"; did you mean "blue-0"?` */
export function unknownWord(noun: string, word: string, known: readonly string[]): string {
  const start = `unknown ${noun} ${shown(word)}`;
  const meant = nearest(word, known);
  if (meant !== undefined) return `${start}; did you mean ${shown(meant)}?`;
  if (known.length === 0) return `${start}; there are none`;
  const rest = known.length > MAX_LISTED + 1 ? [`one of ${known.length - MAX_LISTED} more`] : known.slice(MAX_LISTED);
  return `${start}; expected ${listOf([...known.slice(0, MAX_LISTED), ...rest])}`;
}

/** The flag that sets an option, such as `--gpus-per-pod` for `gpusPerPod`. */
export const flagOf = (option: string) => `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
