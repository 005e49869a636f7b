export function sum(values: readonly number[]): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}

export function round(value: number, decimals: number): number {
  return Math.round(value * 10 ** decimals) / 10 ** decimals;
}

/** Of an even number of values, one of the middle two, and never their mean. 0 for none. */
export function median(values: readonly number[], middle: 'lower' | 'upper' = 'lower'): number {
  return values.toSorted((a, b) => a - b)[(values.length - (middle === 'lower' ? 1 : 0)) >> 1] ?? 0;
}

export const lowQuartile = (values: readonly number[]) =>
  values.toSorted((a, b) => a - b)[(values.length - 1) >> 2] ?? 0;

/** Such as `12,345`, whatever the machine's locale. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export const formatWeight = (weight: number) => String(Number(weight.toPrecision(6)));

export function formatPercent(percent: number | null | undefined): string {
  if (percent === null || percent === undefined) return '?';
  return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

export const QUANTITY = /^((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)([numkMGT]|[KMGT]i)?$/;
const POWERS_OF_1000 = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T'];
const POWERS_OF_1024 = ['', 'Ki', 'Mi', 'Gi', 'Ti'];

/** A Kubernetes quantity, such as `500m` or `64Gi`. NaN for anything else. */
export function amountOf(quantity: unknown): number {
  const [, digits, unit = ''] = QUANTITY.exec(String(quantity)) ?? [];
  const power = POWERS_OF_1000.indexOf(unit);
  return Number(digits) * (power < 0 ? 1024 ** POWERS_OF_1024.indexOf(unit) : Number(`1e${3 * (power - 3)}`));
}
