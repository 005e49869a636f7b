import { RE2JS, RE2JSException } from 're2js';
import type { LabelFilter } from '../store.ts';
import { type Position, PromqlError } from './error.ts';

export interface Matcher extends LabelFilter {
  readonly operator: string;
  readonly value: string;
}

const PLAIN_ALTERNATION = /^[\w:|/ -]*$/;

export function createMatcher(name: string, operator: string, value: string, position: Position): Matcher {
  const test = operator.endsWith('~') ? regexTest(value, position) : (text: string) => text === value;
  return { name, operator, value, matches: operator.startsWith('!') ? (text) => !test(text) : test };
}

/** RE2 takes linear time on any pattern. As in Prometheus 3, a dot also matches a line break. */
export function compileRegex(pattern: string, position: Position): RE2JS {
  try {
    return RE2JS.compile(pattern, RE2JS.DOTALL);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw new PromqlError(`invalid regular expression ${JSON.stringify(pattern)}: ${error.message}`, position);
  }
}

function regexTest(pattern: string, position: Position): (text: string) => boolean {
  if (PLAIN_ALTERNATION.test(pattern)) {
    const choices = new Set(pattern.split('|'));
    return (text) => choices.has(text);
  }
  const regex = compileRegex(pattern, position);
  return (text) => regex.matches(text);
}
