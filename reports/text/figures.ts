/** Such as `12,345`, whatever the machine's locale. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** Such as `1 request` or `2 requests`. */
export function countOf(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatCount(count)} ${count === 1 ? singular : plural}`;
}

/** A moment or a length of a run, such as `4m10s`. */
export function formatSeconds(seconds: number): string {
  const totalMs = Math.round(seconds * 1000);
  const parts = [
    [Math.floor(totalMs / 86_400_000), 'd'],
    [Math.floor(totalMs / 3_600_000) % 24, 'h'],
    [Math.floor(totalMs / 60_000) % 60, 'm'],
    [(totalMs % 60_000) / 1000, 's'],
  ] as const;
  return parts.map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : '')).join('') || '0s';
}

/** A latency to three figures, since it is measured to 1%. */
export function formatLatency(latencyMs: number): string {
  const roundedMs = Number(latencyMs.toPrecision(3));
  return roundedMs < 1000 ? `${roundedMs}ms` : formatSeconds(roundedMs / 1000);
}

export const formatWeight = (weight: number) => String(Number(weight.toPrecision(6)));

export function formatPercent(percent: number | null | undefined): string {
  if (percent === null || percent === undefined) return '?';
  return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}
