import { InvalidArgumentError } from 'commander';
import type { PodShape } from '../../../mocks/server/pod-shape.ts';
import { deriveProfile, type ServerProfile, ShapeError } from '../../../mocks/server/profile.ts';
import { parseDuration } from '../../../platform/duration.ts';
import { labelName } from '../../../platform/fields.ts';
import { UsageError } from '../../../platform/problems.ts';
import { flagOf } from '../../../platform/wording.ts';
import type { Shard } from '../../parallel/shards/shard.ts';

/** Commander adds the option and its value to the advice. */
export function refuseValue(advice: string): never {
  throw new InvalidArgumentError(advice);
}

/** Gathers the values of an option that may be given several times. */
export const collect = (value: string, earlier: readonly string[] = []) => [...earlier, value];

export const namesIn = <Table extends object>(table: Table) => Object.keys(table) as (keyof Table & string)[];

export const matching = (isValid: (text: string) => boolean, wanted: string) => (text: string) =>
  isValid(text) ? text : refuseValue(`Write ${wanted}.`);

export const isLabel = (text: string) => labelName.safeParse(text).success;
export const parseNamespace = matching(isLabel, 'the name of a namespace');
export const addNamespace = (text: string, earlier: string[] = []) => [...new Set([...earlier, parseNamespace(text)])];

/** In milliseconds. */
export function parseTime(text: string): number {
  const durationMs = parseDuration(text) ?? 0;
  return durationMs >= 1000 ? durationMs : refuseValue('Write a duration of at least 1s, such as 90s or 2h.');
}

const within = (digits: RegExp, least: number, most: number) => (text: string) => {
  if (digits.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  return refuseValue(`Write a whole number from ${least} to ${most}.`);
};

export const wholeNumber = (least: number, most: number) => within(/^\d+$/, least, most);

/** From 1, with no leading zero. */
export const countUpTo = (most: number) => within(/^[1-9]\d*$/, 1, most);

export const parseSeed = wholeNumber(0, Number.MAX_SAFE_INTEGER);

export const LAST_PORT = 65_535;
export const parsePort = wholeNumber(0, LAST_PORT);

export const MAX_SEEDS = 10_000;
export const parseSeedCount = countUpTo(MAX_SEEDS);

export function parseShard(text: string): Shard {
  const [, position = 0, count = 0] = /^(\d{1,9})\/(\d{1,9})$/.exec(text)?.map(Number) ?? [];
  if (position < 1 || position > count) refuseValue('Write I/N with I from 1 to N, such as 2/4.');
  return { position, count };
}

/** The pod that `--model`, `--gpu`, `--gpus-per-pod` and `--precision` describe. */
export function profileFromFlags(shape: PodShape): ServerProfile {
  try {
    return deriveProfile(shape);
  } catch (error) {
    if (!(error instanceof ShapeError)) throw error;
    throw new UsageError(error.explain(({ key, value }) => `${flagOf(key)} ${value}`));
  }
}
