import { round } from '../../platform/numbers.ts';
import { listOf } from '../scenario/input/wording.ts';

const MOST_NAMED = 6;

/** `a, b and c`, cut short where there are many. */
export function someOf(words: readonly string[]): string {
  const rest = words.length - MOST_NAMED;
  return listOf(rest > 1 ? [...words.slice(0, MOST_NAMED), `${rest} more`] : words, 'and');
}

export const quoted = (key: string) => JSON.stringify(key);

export const figure = (value: number) => String(Number(value.toPrecision(10)));

export const percentOf = (share: number) => round(share * 100, 6);
