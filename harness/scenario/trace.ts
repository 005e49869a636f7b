import * as z from 'zod';
import { formatDuration } from '../../platform/duration.ts';
import { duration } from '../../platform/fields.ts';
import { openSlice, type Playback, periodMsOf } from '../load/traces/playback.ts';
import { scanTrace, type TraceSummary } from '../load/traces/trace.ts';
import type { Field } from './input/field.ts';
import { parse } from './input/parse.ts';
import { shown } from './input/wording.ts';
import { LIMITS } from './limits.ts';
import type { Arrivals, Window } from './scenario.ts';

/** The keys of a load that say how its trace is played. */
export const PLAYBACK = {
  slice: z.unknown().optional(),
  speed: z.unknown().optional(),
  repeat: z.unknown().optional(),
};

export const sliceEnds = z
  .strictObject({ from: duration.nullish(), until: duration.nullish() })
  .transform(({ from, until }) => ({ fromMs: from ?? 0, untilMs: until ?? undefined }))
  .refine(({ fromMs, untilMs = Infinity }) => fromMs < untilMs, { path: ['until'], error: 'must be after from' });
export const speedFactor = z.number().min(0.001).max(LIMITS.traceSpeed);

function readRepeat(field: Field): Playback['repeat'] | undefined {
  if (!field.isGiven || field.value === false) return 1;
  if (field.value === true) return true;
  if (typeof field.value === 'number') return parse(field, z.int().min(1));
  return field.report(`expected true or a number of times, got ${shown(field.value)}`);
}

function readPlayback(load: Field): Playback | undefined {
  const slice = load.at('slice').isGiven ? parse(load.at('slice'), sliceEnds) : { fromMs: 0 };
  const speed = load.at('speed').isGiven ? parse(load.at('speed'), speedFactor) : 1;
  const repeat = readRepeat(load.at('repeat'));
  return slice && speed && repeat ? { ...slice, speed, repeat } : undefined;
}

export function rowsInSlice(path: string, summary: TraceSummary, playback: Playback): number {
  if (playback.fromMs === 0 && (playback.untilMs ?? Infinity) > summary.spanMs) return summary.rows;
  const reader = openSlice(path, summary, playback);
  let rows = 0;
  while (reader.next()) rows++;
  return rows;
}

/** Reports a playback that would send nothing, or more than any run could take. */
function checkPlayback(load: Field, path: string, summary: TraceSummary, playback: Playback): void {
  const rows = rowsInSlice(path, summary, playback);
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

/** `trace`, `slice`, `speed` and `repeat` of one item of `load`. */
export function readTrace(load: Field, { fromMs, untilMs }: Window): Arrivals | undefined {
  const playback = readPlayback(load);
  return load.at('trace').readFile((path) => {
    const summary = scanTrace(path);
    const { findings } = load.origin;
    for (const note of summary.notes) findings.note('info', 'trace-rows', `${path}: ${note}`);
    if (!playback) return undefined;
    checkPlayback(load, path, summary, playback);
    const cut = describeCut(path, summary, playback, untilMs - fromMs);
    if (cut) findings.note('info', 'trace-cut-short', cut);
    return { kind: 'trace', path, summary, playback };
  });
}
