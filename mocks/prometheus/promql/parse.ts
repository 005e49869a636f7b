import { AGGREGATORS } from './aggregation.ts';
import { type Position, PromqlError } from './error.ts';
import type { PromqlFunction } from './evaluation.ts';
import {
  type Aggregation,
  type Binary,
  type BinaryOperator,
  type Expression,
  type FunctionCall,
  instantAt,
  LOOKBACK_DELTA_MS,
  operandsOf,
  TYPE_NAMES,
} from './expression.ts';
import { FUNCTIONS, requireLabelName } from './functions.ts';
import { numberLiteral, stringLiteral } from './literals.ts';
import { COMPARISONS, POWER_PRECEDENCE, PRECEDENCE, SET_OPERATORS } from './operators.ts';
import { applySuffix, parseLabelName, parseSelector } from './parse-selector.ts';
import { childAt, childNamed, readSyntax, type Syntax, unsupported } from './syntax.ts';

export type { Expression } from './expression.ts';

/** Parses and type-checks a query. Throws PromqlError, also for valid PromQL that we cannot evaluate. */
export function parsePromql(text: string, span = instantAt(0)): Expression {
  return parseExpression(readSyntax(text, span));
}

/** Enough retention for the query: its ranges and offsets, plus the 5m lookback. Infinite when `@` names a time. */
export function lookbackMs(expression: Expression): number {
  const innerMs = operandsOf(expression).reduce((longest, operand) => Math.max(longest, lookbackMs(operand)), 0);
  if (expression.kind !== 'selector' && expression.kind !== 'range' && expression.kind !== 'subquery') return innerMs;
  if (typeof expression.pinnedMs === 'number') return Number.POSITIVE_INFINITY;
  const rangeMs = expression.kind === 'selector' ? 0 : expression.rangeMs;
  return (
    rangeMs + Math.max(0, expression.offsetMs ?? 0) + (expression.kind === 'subquery' ? innerMs : LOOKBACK_DELTA_MS)
  );
}

interface Token {
  readonly role: 'operand' | 'sign' | 'operator' | 'suffix';
  readonly node: Syntax;
}

const SUFFIXES = ['MatrixSelector', 'SubqueryExpr', 'OffsetExpr', 'StepInvariantExpr', 'AnchoredExpr', 'SmoothedExpr'];

/** The grammar is made for editors, and groups `-2^2` and `a + b offset 1m` wrongly. We keep only its order. */
function flatten(node: Syntax): Token[] {
  if (node.name === 'BinaryExpr') {
    return [...flatten(childAt(node, 0)), { role: 'operator', node }, ...flatten(childAt(node, -1))];
  }
  if (node.name === 'UnaryExpr') return [{ role: 'sign', node }, ...flatten(childAt(node, -1))];
  if (SUFFIXES.includes(node.name)) return [...flatten(childAt(node, 0)), { role: 'suffix', node }];
  if (node.name === 'NumberDurationLiteral' && /^[+-]/.test(node.text)) {
    const digits = { ...node, text: node.text.slice(1).replace(/#.*|\s/g, '') };
    return [{ role: 'sign', node }, ...flatten(digits)];
  }
  return [{ role: 'operand', node }];
}

function parseExpression(root: Syntax): Expression {
  const tokens = flatten(root);
  let next = 0;

  function climb(minimumPrecedence: number): Expression {
    let left = signedOperand();
    for (let token = tokens[next]; token; token = tokens[next]) {
      const operator = parseOperator(token.node);
      const precedence = PRECEDENCE.get(operator.symbol) as number;
      if (precedence < minimumPrecedence) break;
      next++;
      left = combine(left, operator, climb(Math.min(precedence + 1, POWER_PRECEDENCE)));
    }
    return left;
  }

  function signedOperand(): Expression {
    const { role, node } = tokens[next++] as Token;
    if (role === 'sign') {
      const operand = climb(POWER_PRECEDENCE);
      requireNumeric(operand, node.text.charAt(0));
      return { kind: 'unary', type: operand.type, position: node.position, negate: node.text.startsWith('-'), operand };
    }
    let operand = parseOperand(node);
    let parenthesised = node.name === 'ParenExpr';
    for (let token = tokens[next]; token?.role === 'suffix'; token = tokens[++next]) {
      operand = applySuffix(operand, token.node, parenthesised);
      parenthesised = false;
    }
    return operand;
  }

  return climb(0);
}

function parseOperand(node: Syntax): Expression {
  const { text, position } = node;
  switch (node.name) {
    case 'NumberDurationLiteral':
      return { kind: 'number', type: 'scalar', position, value: numberLiteral(text, position) };
    case 'StringLiteral':
      return { kind: 'string', type: 'string', position, value: stringLiteral(text, position) };
    case 'ParenExpr':
      return parseExpression(childAt(node, 0));
    case 'VectorSelector':
      return parseSelector(node);
    case 'FunctionCall':
      return parseCall(node);
    case 'AggregateExpr':
      return parseAggregation(node);
    default:
      throw unsupported(text, position);
  }
}

function parseCall(node: Syntax): FunctionCall {
  const { text: name, position } = childAt(node, 0);
  const definition = FUNCTIONS.get(name);
  if (!definition) throw unsupported(`the function ${name}`, position);
  const operands = parseArguments(node, name, definition, position);
  const call: FunctionCall = { kind: 'call', type: definition.returns ?? 'vector', position, name, operands };
  definition.check?.(call);
  return call;
}

function parseAggregation(node: Syntax): Aggregation {
  const { text, position } = childAt(node, 0);
  const name = text.toLowerCase();
  const aggregator = AGGREGATORS.get(name);
  if (!aggregator) throw unsupported(`the aggregation ${name}`, position);
  const parameters = aggregator.parameter ? ([aggregator.parameter, 'vector'] as const) : (['vector'] as const);
  const [operand, parameter] = parseArguments(node, name, { parameters }, position).reverse();
  if (parameter?.type === 'string') requireLabelName(parameter);
  const [keyword, labels] = childNamed(node, 'AggregateModifier')?.children ?? [];
  const grouping = { keep: keyword?.name !== 'Without', names: labels?.children.map(parseLabelName) ?? [] };
  return { kind: 'aggregation', type: 'vector', position, name, grouping, parameter, operand: operand as Expression };
}

function parseArguments(
  node: Syntax,
  name: string,
  { parameters, last }: Pick<PromqlFunction, 'parameters' | 'last'>,
  position: Position,
): Expression[] {
  const operands = (childNamed(node, 'FunctionCallBody')?.children ?? []).map(parseExpression);
  const fewest = parameters.length - (last ? 1 : 0);
  if (operands.length < fewest || (last !== 'repeated' && operands.length > parameters.length)) {
    const more = last && { optional: ` or ${parameters.length}`, repeated: ' or more' }[last];
    const noun = fewest === 1 && !last ? 'argument' : 'arguments';
    throw new PromqlError(`${name} takes ${fewest}${more ?? ''} ${noun}, not ${operands.length}`, position);
  }
  for (const [index, operand] of operands.entries()) {
    const expected = parameters[Math.min(index, parameters.length - 1)];
    if (expected === undefined || operand.type === expected) continue;
    const types = `${TYPE_NAMES[expected]}, not ${TYPE_NAMES[operand.type]}`;
    throw new PromqlError(`argument ${index + 1} of ${name} must be ${types}`, operand.position);
  }
  return operands;
}

/** Reads the operator of a binary expression, with its modifiers. */
function parseOperator(node: Syntax): BinaryOperator {
  const { text, position } = childAt(node, 1);
  const symbol = text.toLowerCase();
  if (!PRECEDENCE.has(symbol)) throw unsupported(`the operator ${symbol}`, position);
  const fill = childNamed(node, 'FillModifier');
  if (fill) throw unsupported(fill.text, fill.position);

  const clause = childNamed(node, 'MatchingModifierClause');
  const [keyword, matched, side, copied] = clause?.children ?? [];
  const matching = { keep: keyword?.name === 'On', names: matched?.children.map(parseLabelName) ?? [] };
  const names = copied?.children.map(parseLabelName) ?? [];
  const repeated = names.find((name) => matching.keep && matching.names.includes(name));
  if (repeated) throw new PromqlError(`label ${repeated} must not occur in both on and ${side?.text}`, position);

  const bool = childNamed(node, 'BoolModifier') !== undefined;
  if (bool && !COMPARISONS.has(symbol)) throw new PromqlError('bool can only be used on a comparison', position);
  if (side && SET_OPERATORS.has(symbol)) throw new PromqlError(`no grouping allowed for ${symbol}`, position);
  return {
    symbol,
    position,
    bool,
    matching,
    group: side && { side: side.name === 'GroupLeft' ? 'left' : 'right', names },
  };
}

function combine(left: Expression, operator: BinaryOperator, right: Expression): Binary {
  const { symbol, position } = operator;
  for (const operand of [left, right]) requireNumeric(operand, symbol);
  if (left.type === 'scalar' || right.type === 'scalar') {
    if (SET_OPERATORS.has(symbol)) throw new PromqlError(`${symbol} needs an instant vector on both sides`, position);
    if (operator.matching.names.length > 0) {
      throw new PromqlError('vector matching only allowed between instant vectors', position);
    }
  }
  const type = left.type === 'scalar' && right.type === 'scalar' ? 'scalar' : 'vector';
  if (type === 'scalar' && COMPARISONS.has(symbol) && !operator.bool) {
    throw new PromqlError('comparisons between scalars must use bool', position);
  }
  return { kind: 'binary', type, ...operator, left, right };
}

function requireNumeric({ type, position }: Expression, symbol: string): void {
  if (type === 'scalar' || type === 'vector') return;
  throw new PromqlError(`${symbol} needs a scalar or an instant vector, not ${TYPE_NAMES[type]}`, position);
}
