const LOOSEST_FIRST = ['or', 'and unless', '== != < <= > >=', '+ -', '* / % atan2', '^'];

export const PRECEDENCE: ReadonlyMap<string, number> = new Map(
  LOOSEST_FIRST.flatMap((symbols, precedence) => symbols.split(' ').map((symbol) => [symbol, precedence] as const)),
);

export const POWER_PRECEDENCE = PRECEDENCE.get('^') as number;

export const SET_OPERATORS: ReadonlySet<string> = new Set(['and', 'or', 'unless']);

export const ARITHMETIC = new Map<string, (left: number, right: number) => number>([
  ['+', (left, right) => left + right],
  ['-', (left, right) => left - right],
  ['*', (left, right) => left * right],
  ['/', (left, right) => left / right],
  ['%', (left, right) => left % right],
  ['^', power],
  ['atan2', Math.atan2],
]);

export const COMPARISONS = new Map<string, (left: number, right: number) => boolean>([
  ['==', (left, right) => left === right],
  ['!=', (left, right) => left !== right],
  ['<', (left, right) => left < right],
  ['<=', (left, right) => left <= right],
  ['>', (left, right) => left > right],
  ['>=', (left, right) => left >= right],
]);

/** JavaScript gives NaN in the two cases where Go gives 1. */
function power(base: number, exponent: number): number {
  return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
}
