/** Round values that span `low` to `high` in about `count` steps. */
export function ticksOver(low: number, high: number, count: number): number[] {
  const wanted = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= wanted) ?? 10);
  const first = Math.floor(low / step);
  const last = Math.max(first + 1, Math.ceil(high / step));
  return Array.from({ length: last - first + 1 }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

/** Beyond this ratio, three ticks in each power of ten would not fit a phone. */
const WIDEST_FINE_RATIO = 100;

/** Round values that span `low` to `high`, both above 0, on a logarithmic scale. */
export function logTicksOver(low: number, high: number): number[] {
  const factors = high / low > WIDEST_FINE_RATIO ? [1] : [1, 2, 5];
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const powers = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const ticks = powers.flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)));
  return ticks.filter((_, index) => (ticks[index + 1] ?? Infinity) > low && (ticks[index - 1] ?? 0) < high);
}
