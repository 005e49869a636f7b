import type { LabelFilter } from '../storage/store.ts';
import type { Position } from './error.ts';
import { compileRegex } from './regex.ts';

export interface Matcher extends LabelFilter {
  readonly operator: string;
  readonly value: string;
}

export function createMatcher(name: string, operator: string, value: string, position: Position): Matcher {
  const regex = operator.endsWith('~') ? compileRegex(value, position) : undefined;
  const test = (text: string) => (regex ? regex.match(text) !== undefined : text === value);
  return { name, operator, value, matches: operator.startsWith('!') ? (text) => !test(text) : test };
}
