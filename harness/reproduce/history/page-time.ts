const DATE_TIME = /(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[T_ -]?(\d\d)[:._-]?(\d\d)[:._-]?(\d\d)(?!\d)/;
const UNIX_TIME = /(?<![a-z\d])([12]\d{9})(\d{3})?(?![a-z\d])/i;

/**
 * When a page was taken, where its path says so: `date +%s`, or a date and time such as `20260102T030405`.
 * Only differences matter, so it is read as UTC. `podName` is left out, since its hash may look like a time.
 */
export function timeInPath(path: string, podName: string | undefined): number | undefined {
  for (const part of (podName === undefined ? path : path.replaceAll(podName, '')).split(/[/\\]/).reverse()) {
    const [, year, month, day, hour, minute, second] = DATE_TIME.exec(part) ?? [];
    const datedMs = Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`);
    if (year !== undefined && Number.isFinite(datedMs)) return datedMs;
    const [, seconds, milliseconds = '000'] = UNIX_TIME.exec(part) ?? [];
    if (seconds !== undefined) return Number(seconds + milliseconds);
  }
  return undefined;
}
