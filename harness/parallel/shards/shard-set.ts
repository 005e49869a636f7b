import { isDeepStrictEqual } from 'node:util';
import { InputError, type Problem, refuseAny, UsageError } from '../../../platform/problems.ts';
import { flagOf, listOf } from '../../../platform/wording.ts';
import { type Fingerprint, PRODUCT } from './fingerprint.ts';
import type { ShardRecord } from './record.ts';
import { SavedShard } from './saved-shard.ts';

const MAX_LISTED = 10;

/** All the shards of one command line, in order. */
export type ShardSet = readonly [SavedShard, ...SavedShard[]];

const nameOf = ({ shard }: ShardRecord) => `${shard.position}/${shard.count}`;
const productName = ({ version, build }: ShardRecord['product']) => `Weighbridge ${version} (build ${build})`;

/** Refuses, with every problem at once, shards that are unreadable, mismatched or repeated. Then any that are missing. */
export function readShardSet(folders: readonly string[]): ShardSet {
  const problems: Problem[] = [];
  const shards: SavedShard[] = [];
  for (const folder of folders) {
    try {
      shards.push(new SavedShard(folder));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(...error.problems);
    }
  }
  const [first, ...others] = shards.sort((a, b) => a.record.shard.position - b.record.shard.position);
  const byPosition = new Map<number, SavedShard>();
  for (const shard of shards) {
    const { record, folder } = shard;
    const messages = mismatchesOf(record, first as SavedShard);
    const twin = byPosition.get(record.shard.position);
    if (messages.length === 0 && twin) messages.push(`is repeated: ${twin.folder} holds it too`);
    if (messages.length === 0) byPosition.set(record.shard.position, shard);
    problems.push(...messages.map((message) => ({ file: folder, message: `shard ${nameOf(record)} ${message}` })));
  }
  refuseAny(problems);
  if (!first) throw new UsageError('nothing to merge: name the folder of each shard');
  checkNoneMissing(byPosition, first.record.shard.count);
  return [first, ...others];
}

function mismatchesOf(record: ShardRecord, { record: model, folder }: SavedShard): string[] {
  if (!isDeepStrictEqual(record.product, model.product)) {
    return [`was made by ${productName(record.product)}, and ${folder} by ${productName(model.product)}`];
  }
  if (record.command !== model.command) return [`is of ${record.command}, and ${folder} is of ${model.command}`];
  const names = [...new Set([...Object.keys(record.options), ...Object.keys(model.options)])];
  const inputs = differenceOf(record.inputs, model.inputs);
  return [
    ...(record.shard.count === model.shard.count ? [] : [`does not go with ${nameOf(model)} in ${folder}`]),
    ...names
      .filter((name) => !isDeepStrictEqual(record.options[name], model.options[name]))
      .map((name) => `ran with ${optionText(name, record)}, and ${folder} with ${optionText(name, model)}`),
    ...(inputs ? [`read other inputs than ${folder}: ${inputs}`] : []),
  ];
}

function optionText(name: string, { options }: ShardRecord): string {
  const flag = flagOf(name);
  const value = options[name];
  if (value === undefined) return `no ${flag}`;
  return value === true ? flag : `${flag} ${JSON.stringify(value)}`;
}

/** What to tell the user of shards that another build made. */
export function noteOnBuild([{ record }]: ShardSet): string | undefined {
  if (isDeepStrictEqual(record.product, PRODUCT)) return undefined;
  return `the shards were made by ${productName(record.product)}, and this is ${productName(PRODUCT)}, which may give different results`;
}

/** In words, or undefined when they are the same. */
export function differenceOf(ours: readonly Fingerprint[], theirs: readonly Fingerprint[]): string | undefined {
  if (isDeepStrictEqual(ours, theirs)) return undefined;
  const keyOf = ({ name, sha256 }: Fingerprint) => `${sha256} ${name}`;
  const onlyIn = (these: readonly Fingerprint[], those: readonly Fingerprint[]) => {
    const known = new Set(those.map(keyOf));
    return these.filter((file) => !known.has(keyOf(file))).map(({ name }) => name);
  };
  const names = [...new Set([...onlyIn(ours, theirs), ...onlyIn(theirs, ours)])];
  if (names.length === 0) return 'the same files come in another order';
  return `${shortList(names, names.length)} ${names.length === 1 ? 'differs' : 'differ'}`;
}

function checkNoneMissing(found: ReadonlyMap<number, unknown>, count: number): void {
  const missing: string[] = [];
  for (let position = 1; position <= count && missing.length < MAX_LISTED; position++) {
    if (!found.has(position)) missing.push(`${position}/${count}`);
  }
  if (missing.length === 0) return;
  const list = shortList(missing, count - found.size);
  throw new UsageError(missing.length === 1 ? `shard ${list} is missing` : `shards ${list} are missing`);
}

function shortList(words: readonly string[], total: number): string {
  const rest = total > MAX_LISTED ? [`${total - MAX_LISTED} more`] : [];
  return listOf([...words.slice(0, MAX_LISTED), ...rest], 'and');
}
