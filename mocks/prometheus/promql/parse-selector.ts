import { METRIC_NAME } from '../storage/label-set.ts';
import { durationMs } from './durations.ts';
import { PromqlError } from './error.ts';
import { type Expression, type Selector, TYPE_NAMES } from './expression.ts';
import { stringLiteral } from './literals.ts';
import { createMatcher, type Matcher } from './matcher.ts';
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
  return createMatcher(
    parseLabelName(childAt(node, 0)),
    childAt(node, 1).text,
    stringLiteral(text, position),
    position,
  );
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
