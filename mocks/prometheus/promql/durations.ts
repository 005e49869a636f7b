import { PromqlError } from './error.ts';
import { numberLiteral } from './literals.ts';
import { ARITHMETIC, PRECEDENCE } from './operators.ts';
import { type Syntax, unsupported } from './syntax.ts';

/** Go counts a duration in 63 bits of nanoseconds. */
const MAX_DURATION_MS = 2 ** 63 / 1e6;
const TOKEN = /[\d.]+e[+-]\d+|[\w.]+|\S/gi;
const POWER_PRECEDENCE = PRECEDENCE.get('^') as number;

/** A range, a step or an offset: a literal, or arithmetic on literals, `step()` and `range()`. */
export function durationMs({ text, position, span }: Syntax): number {
  const tokens = text.replace(/#.*/g, '').match(TOKEN) ?? [];
  let next = 0;

  function climb(minimumPrecedence: number): number {
    let left = operand();
    for (let symbol = tokens[next] ?? ''; ARITHMETIC.has(symbol); symbol = tokens[next] ?? '') {
      const precedence = PRECEDENCE.get(symbol) as number;
      if (precedence < minimumPrecedence) break;
      next++;
      const right = climb(Math.min(precedence + 1, POWER_PRECEDENCE));
      if (right === 0 && '/%'.includes(symbol))
        throw new PromqlError(`${symbol === '/' ? 'division' : 'modulo'} by zero`, position);
      left = ARITHMETIC.get(symbol)?.(left, right) as number;
    }
    return left;
  }

  function parenthesised(): number[] {
    const values = [];
    while (tokens[next++] !== ')' && tokens[next] !== undefined) if (tokens[next] !== ')') values.push(climb(0));
    return values;
  }

  function operand(): number {
    if (tokens[next] === '(') return parenthesised()[0] as number;
    const token = tokens[next++] ?? '';
    if (token === '-' || token === '+') return Number(`${token}1`) * climb(POWER_PRECEDENCE);
    if (tokens[next] !== '(') return numberLiteral(token, position);
    const values = parenthesised();
    const functions = {
      step: span.stepMs / 1000,
      range: (span.endMs - span.startMs) / 1000,
      min_of: Math.min(...values),
      max_of: Math.max(...values),
    };
    const found = Object.entries(functions).find(([name]) => name === token.toLowerCase());
    if (!found) throw unsupported(`${token} in a duration`, position);
    return found[1];
  }

  const seconds = climb(0);
  const ms = Math.sign(seconds) * Math.round(Math.abs(seconds) * 1000);
  if (!(Math.abs(ms) < MAX_DURATION_MS)) throw new PromqlError(`${text} is out of range for a time`, position);
  return ms;
}
