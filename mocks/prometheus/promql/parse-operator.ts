import { PromqlError } from './error.ts';
import { type Binary, type BinaryOperator, type Expression, TYPE_NAMES } from './expression.ts';
import { COMPARISONS, PRECEDENCE, SET_OPERATORS } from './operators.ts';
import { parseLabelName } from './parse-selector.ts';
import { childAt, childNamed, type Syntax, unsupported } from './syntax.ts';

/** Reads the operator of a binary expression, with its modifiers. */
export function parseOperator(node: Syntax): BinaryOperator {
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

export function combine(left: Expression, operator: BinaryOperator, right: Expression): Binary {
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

export function requireNumeric({ type, position }: Expression, symbol: string): void {
  if (type === 'scalar' || type === 'vector') return;
  throw new PromqlError(`${symbol} needs a scalar or an instant vector, not ${TYPE_NAMES[type]}`, position);
}
