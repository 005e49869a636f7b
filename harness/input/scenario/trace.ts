import * as z from 'zod';
import { formatDuration } from '../../../platform/duration.ts';
import { duration, readByHand } from '../../../platform/fields.ts';
import { plainCountOf, shown } from '../../../platform/wording.ts';
import type { Arrivals } from '../../model/arrivals.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { UNIT_NAMES } from '../tables/times.ts';
import {
  openSlice,
  type Playback,
  Player,
  periodMsOf,
  type Slice,
  scanSlice,
  sliceFinder,
} from '../traces/playback.ts';
import type { TraceSummary } from '../traces/trace.ts';
import type { Format } from './version-1.ts';

/** The keys of a load that say how its trace is played. */
export const PLAYBACK = {
  columns: readByHand(
    'With `trace`: your names for `time`, `promptTokens`, `outputTokens` and `session`.',
    () => columnNames,
  ),
  timeUnit: z
    .enum(['s', 'ms', 'us', 'ns'])
    .optional()
    .describe('With `trace`: the unit of its times, where they are numbers.'),
  slice: readByHand('With `trace`: the part to play, as `{from, until}`.', () => sliceEnds),
  speed: readByHand('With `trace`: how many times as fast it is played.', () => speedFactor),
  repeat: readByHand('With `trace`: how many times it is played, or `true` for as long as the window lasts.', () =>
    z.union([z.boolean(), z.int().min(1)]),
  ),
};

const sliceEnds = z
  .strictObject({
    from: duration.nullish().describe("Where it starts, from the trace's first request."),
    until: duration.nullish().describe("Where it ends, from the trace's first request."),
  })
  .transform(({ from, until }) => ({ fromMs: from ?? 0, untilMs: until ?? undefined }))
  .refine(({ fromMs, untilMs = Infinity }) => fromMs < untilMs, { path: ['until'], error: 'must be after from' });
const column = (what: string) => z.string().min(1).optional().describe(`The column of ${what}.`);
const columnNames = z.strictObject({
  time: column("a request's arrival"),
  promptTokens: column("its prompt's length"),
  outputTokens: column("its answer's length"),
  session: column('its conversation'),
});

const speedFactor = z.number().min(0.001).max(LIMITS.traceSpeed);

function readRepeat(field: Field): Playback['repeat'] | undefined {
  if (!field.isGiven || field.value === false) return 1;
  if (field.value === true) return true;
  if (typeof field.value === 'number') return parse(field, z.int().min(1));
  return field.report(`expected true or a number of times, got ${shown(field.value)}`);
}

function readPlayback(load: Field): Playback | undefined {
  const slice = load.has('slice') ? parse(load.at('slice'), sliceEnds) : { fromMs: 0 };
  const speed = load.has('speed') ? parse(load.at('speed'), speedFactor) : 1;
  const repeat = readRepeat(load.at('repeat'));
  return slice && speed && repeat ? { ...slice, speed, repeat } : undefined;
}

const FEW_REQUESTS = 5;

/** It stops counting at `most`. */
function rowsInSlice(path: string, slice: Slice, playback: Playback, most = Infinity): number {
  if (playback.fromMs === 0 && (playback.untilMs ?? Infinity) > slice.summary.spanMs) return slice.summary.rows;
  const reader = openSlice(path, slice, playback);
  let rows = 0;
  while (rows < most && reader.next()) rows++;
  reader.close();
  return rows;
}

/** Reports a playback that would send nothing, or more than any run could take. */
function checkPlayback(load: Field, path: string, slice: Slice, playback: Playback): void {
  const { summary } = slice;
  const rows = rowsInSlice(path, slice, playback, playback.repeat === 1 ? 1 : Infinity);
  const periodMs = periodMsOf(summary, playback);
  const perSecond = (rows * 1000 * playback.speed) / periodMs;
  if (rows === 0) {
    const span = formatDuration(summary.spanMs);
    load.at('slice').report(`holds no request of ${path}, which spans ${span} from its earliest row`);
  } else if (playback.repeat !== 1 && periodMs === 0) {
    load.at('repeat').report(`every request of ${path} is at one time; give slice.until to say how long a pass lasts`);
  } else if (playback.repeat !== 1 && perSecond > LIMITS.ratePerSecond) {
    const key = playback.speed > 1 ? 'speed' : 'repeat';
    load.at(key).report(`gives ${Math.round(perSecond)} requests a second; the most is ${LIMITS.ratePerSecond}`);
  }
}

/** Says so when the window ends before the passes that were asked for. */
function describeCut(path: string, summary: TraceSummary, playback: Playback, windowMs: number): string | undefined {
  const { fromMs, untilMs = Infinity, speed, repeat } = playback;
  const laterPasses = repeat === true ? 0 : repeat - 1;
  const passMs = Math.min(untilMs, summary.spanMs) - fromMs;
  const lengthMs = (laterPasses * periodMsOf(summary, playback) + passMs) / speed;
  if (lengthMs <= windowMs) return undefined;
  const isAsRecorded = lengthMs === summary.spanMs && speed === 1;
  const length = isAsRecorded
    ? `spans ${formatDuration(lengthMs)}`
    : `plays for ${formatDuration(Math.ceil(lengthMs))}`;
  return `${path} ${length}, of which the first ${formatDuration(windowMs)} is played`;
}

/** As when one row has a wrong date, and so comes long before the rest. */
function isNearlyUnplayed(path: string, slice: Slice, playback: Playback, windowMs: number): boolean {
  if (playback.fromMs > 0 || playback.untilMs !== undefined || slice.summary.rows < 4 * FEW_REQUESTS) return false;
  return rowsInSlice(path, slice, { ...playback, untilMs: windowMs * playback.speed }, FEW_REQUESTS) < FEW_REQUESTS;
}

function describeTrace({ format, timeColumn, timeUnit, rows, spanMs }: TraceSummary): string {
  const span = formatDuration(spanMs < 60_000 ? Math.round(spanMs) : 1000 * Math.round(spanMs / 1000));
  const rate = spanMs > 0 ? `, ${Number(((1000 * rows) / spanMs).toPrecision(3))} a second` : '';
  const unit = timeUnit ? `, with times in ${UNIT_NAMES[timeUnit]}` : '';
  const name = format === 'plain' ? `a log timed by ${shown(timeColumn)}` : format;
  return `read as ${name}${unit}: ${plainCountOf(rows, 'request')} over ${span}${rate}`;
}

/** `trace` of one item of `load`, and the keys that go with it. */
export function readTrace(load: Field, { fromMs, untilMs }: Window, format: Format): Arrivals | undefined {
  const playback = readPlayback(load);
  return load.at('trace').readFile((path) => {
    const columns = load.has('columns') ? parse(load.at('columns'), columnNames) : undefined;
    const timeUnit = PLAYBACK.timeUnit.safeParse(load.at('timeUnit').value).data;
    const slice = scanSlice(path, { columns, timeUnit }, playback ?? { fromMs: 0 });
    const { summary } = slice;
    load.note('trace-read', `${path}: ${describeTrace(summary)}`);
    const doubt = `${path} has Mooncake's columns, which are in milliseconds, but its times look like seconds; add timeUnit: s or timeUnit: ms`;
    if (summary.mayBeSeconds) format.doubtTimeUnit(load.at('trace'), doubt);
    for (const { code, message } of summary.doubts) load.at('trace').warn(code, `${path} ${message}`);
    for (const note of summary.notes) load.note('trace-rows', `${path}: ${note}`);
    if (!playback) return undefined;
    checkPlayback(load, path, slice, playback);
    const cut = describeCut(path, summary, playback, untilMs - fromMs);
    if (cut) load.note('trace-cut-short', cut);
    const stray = `hardly any of the ${summary.rows} requests of ${path} fall in the window; remove a stray early row, or give a slice`;
    if (cut && isNearlyUnplayed(path, slice, playback, untilMs - fromMs))
      load.at('trace').warn('trace-cut-short', stray);
    return arrivalsOf(path, summary, playback);
  });
}

function arrivalsOf(path: string, summary: TraceSummary, playback: Playback): Arrivals {
  const findSlice = sliceFinder(path, summary, playback);
  return {
    kind: 'trace',
    speed: playback.speed,
    hasPrefixes: summary.hasPrefixes,
    open: () => new Player(path, findSlice(), playback),
    repeatedRequests(windowMs) {
      // A single pass counts for nothing, since it is no longer than its file.
      if (playback.repeat === 1) return 0;
      const passesInWindow = (windowMs * playback.speed) / periodMsOf(summary, playback);
      const passes = playback.repeat === true ? passesInWindow : Math.min(playback.repeat, passesInWindow);
      // Counting a slice may read the file again, which few traces are long enough to need.
      const most = passes * summary.rows;
      return most < LIMITS.requests / 100 ? most : passes * rowsInSlice(path, findSlice(), playback);
    },
  };
}
