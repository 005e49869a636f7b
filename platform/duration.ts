const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;
/** What `parseDuration` reads. */
export const DURATION_PATTERN = `^(?:${PART.source})+$`;

/** Reads `500ms`, `10s`, `1h30m` or `2d` as milliseconds. Undefined when the text is no duration. */
export function parseDuration(text: string): number | undefined {
  if (text === '' || text.length > 64 || text.replace(PART, '') !== '') return undefined;
  let totalMs = 0;
  for (const [, amount, unit] of text.matchAll(PART)) totalMs += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  return Math.round(totalMs * 1000) / 1000;
}

/** The shortest text that `parseDuration` reads back, such as `4m10s`, `2.5s` or `12.5ms`. */
export function formatDuration(durationMs: number): string {
  if (durationMs === 0) return '0s';
  if (durationMs < 1000) return `${Number(durationMs.toFixed(3))}ms`;
  let leftMs = Math.round(durationMs);
  let text = '';
  for (const unit of ['d', 'h', 'm'] as const) {
    if (leftMs >= UNIT_MS[unit]) text += `${Math.floor(leftMs / UNIT_MS[unit])}${unit}`;
    leftMs %= UNIT_MS[unit];
  }
  return leftMs > 0 ? `${text}${leftMs / 1000}s` : text;
}

/** A moment or a length of a run, such as `4m10s` or `0.5s`. */
export function formatSeconds(seconds: number): string {
  const totalMs = Math.max(0, Math.round(seconds * 1000));
  return totalMs < 1000 ? `${totalMs / 1000}s` : formatDuration(totalMs);
}

/** A latency to three figures, since it is measured to 1%. */
export function formatLatency(latencyMs: number): string {
  const roundedMs = Number(latencyMs.toPrecision(3));
  return roundedMs < 1000 ? `${roundedMs}ms` : formatDuration(roundedMs);
}
