import { METRIC_NAME } from '../storage/label-set.ts';
import { type Position, PromqlError } from './error.ts';
import { type Expression, type Matcher, type Selector, TYPE_NAMES } from './expression.ts';
import { numberLiteral, stringLiteral } from './literals.ts';
import { ARITHMETIC, POWER_PRECEDENCE, PRECEDENCE } from './operators.ts';
import { compileRegex } from './regex.ts';
import { childAt, childNamed, type Syntax, unsupported } from './syntax.ts';

/** Prometheus's default evaluation interval. */
const DEFAULT_SUBQUERY_STEP_MS = 60_000;

export function parseSelector(node: Syntax): Selector {
  const { position } = node;
  const matchers = (childNamed(node, 'LabelMatchers')?.children ?? []).map(parseMatcher);
  const name = childNamed(node, 'Identifier')?.text;
  if (name !== undefined) {
    if (matchers.some((matcher) => matcher.name === METRIC_NAME)) {
      throw new PromqlError('metric name must not be set twice', position);
    }
    matchers.push(createMatcher(METRIC_NAME, '=', name, position));
  }
  if (matchers.every((matcher) => matcher.matches(''))) {
    throw new PromqlError('vector selector must contain at least one non-empty matcher', position);
  }
  return { kind: 'selector', type: 'vector', position, matchers };
}

export function parseLabelName({ name, text, position }: Syntax): string {
  const label = name === 'QuotedLabelName' ? stringLiteral(text, position) : text;
  if (label === '') throw new PromqlError('a label name cannot be empty', position);
  return label;
}

/** Applies what can follow an operand: `[range]`, `[range:step]`, `offset` or `@`. */
export function applySuffix(operand: Expression, suffix: Syntax, parenthesised: boolean): Expression {
  if (suffix.name === 'SubqueryExpr') return parseSubquery(operand, suffix);
  const { text, position } = childAt(suffix, 1);
  if (suffix.name === 'AnchoredExpr' || suffix.name === 'SmoothedExpr') throw unsupported(text, position);

  if (suffix.name === 'MatrixSelector') {
    if (parenthesised || operand.kind !== 'selector') {
      throw new PromqlError(`ranges only allowed for vector selectors; a subquery is written [${text}:]`, position);
    }
    if (operand.offsetMs !== undefined || operand.pinnedMs !== undefined) {
      throw new PromqlError('the range must come before offset and @', position);
    }
    return { ...operand, kind: 'range', type: 'matrix', rangeMs: positiveDurationMs(childAt(suffix, 1)) };
  }

  if (parenthesised || (operand.kind !== 'selector' && operand.kind !== 'range' && operand.kind !== 'subquery')) {
    throw new PromqlError(`${text} must follow a selector or a subquery`, position);
  }
  const isOffset = suffix.name === 'OffsetExpr';
  if ((isOffset ? operand.offsetMs : operand.pinnedMs) !== undefined) {
    throw new PromqlError(`${text} may not be set multiple times`, position);
  }
  const time = childAt(suffix, 2);
  if (isOffset) return { ...operand, offsetMs: durationMs(time) };
  return {
    ...operand,
    pinnedMs: time.name === 'NumberDurationLiteral' ? durationMs(time) : /^start/i.test(time.text) ? 'start' : 'end',
  };
}

function parseMatcher(node: Syntax): Matcher {
  if (node.name === 'QuotedLabelName') return createMatcher(METRIC_NAME, '=', parseLabelName(node), node.position);
  const { text, position } = childAt(node, 2);
  const name = parseLabelName(childAt(node, 0));
  return createMatcher(name, childAt(node, 1).text, stringLiteral(text, position), position);
}

function createMatcher(name: string, operator: string, value: string, position: Position): Matcher {
  const regex = operator.endsWith('~') ? compileRegex(value, position) : undefined;
  const test = (text: string) => (regex ? regex.match(text) !== undefined : text === value);
  return { name, operator, value, matches: operator.startsWith('!') ? (text) => !test(text) : test };
}

function parseSubquery(operand: Expression, node: Syntax): Expression {
  const range = childAt(node, 1);
  const step = node.children[2];
  if (operand.type !== 'vector') {
    throw new PromqlError(`a subquery needs an instant vector, not ${TYPE_NAMES[operand.type]}`, operand.position);
  }
  const stepMs = step ? positiveDurationMs(step) : DEFAULT_SUBQUERY_STEP_MS;
  const rangeMs = positiveDurationMs(range);
  return { kind: 'subquery', type: 'matrix', position: range.position, operand, rangeMs, stepMs };
}

function positiveDurationMs(node: Syntax): number {
  const ms = durationMs(node);
  if (ms <= 0) throw new PromqlError('duration must be greater than 0', node.position);
  return ms;
}

/** Go counts a duration in 63 bits of nanoseconds. */
const MAX_DURATION_MS = 2 ** 63 / 1e6;
const TOKEN = /[\d.]+e[+-]\d+|[\w.]+|\S/gi;

/** A range, a step or an offset: a literal, or arithmetic on literals, `step()` and `range()`. */
function durationMs({ text, position, span }: Syntax): number {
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
