import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type * as z from 'zod';
import { valueAt } from '../../../platform/json.ts';
import { InputError, messageOf, type Problem, refusal, refuseAny, UsageError } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { flagOf, listOf, otherVersion } from '../../../platform/wording.ts';
import { type Fingerprint, fingerprintOf, PRODUCT } from './fingerprint.ts';
import { fromExactJson, RECORD_VERSION, SHARD_RECORD, type ShardFile, type ShardRecord, shardRecord } from './shard.ts';

const MAX_LISTED = 10;
const MAX_RECORD_BYTES = 256 * 1024 * 1024;

/** The folder that a shard left. Every failure to read it is an `InputError`. */
export class SavedShard {
  readonly record: ShardRecord;
  private readonly file: string;
  private readonly verified = new Set<ShardFile>();

  constructor(readonly folder: string) {
    this.file = join(folder, SHARD_RECORD);
    if (!existsSync(folder)) throw refusal(folder, 'no such folder');
    if (!existsSync(this.file)) {
      throw refusal(folder, `holds no ${SHARD_RECORD}: it is not the --out of a shard, or the shard did not finish`);
    }
    const written = this.parse(readTextFile(this.file, MAX_RECORD_BYTES));
    const version = valueAt(written, 'version');
    if (version !== undefined && version !== RECORD_VERSION) {
      throw refusal(this.file, otherVersion(RECORD_VERSION, version));
    }
    this.record = this.check(shardRecord, written, []);
  }

  content<Content>(schema: z.ZodType<Content>): Content {
    return this.check(schema, this.record.content, ['content']);
  }

  verify(saved: ShardFile): void {
    if (this.verified.has(saved)) return;
    const file = join(this.folder, saved.name);
    if (fingerprintOf([file])[0]?.sha256 !== saved.sha256) throw refusal(file, 'has changed since its shard wrote it');
    this.verified.add(saved);
  }

  /** A Weighbridge of this format's version wrote it, so its shape is known once it is verified. */
  read<Data>(saved: ShardFile): Data {
    this.verify(saved);
    return (fromExactJson(readFileSync(join(this.folder, saved.name), 'utf8')) as { data: Data }).data;
  }

  private parse(text: string): unknown {
    try {
      return JSON.parse(text);
    } catch (error) {
      throw refusal(this.file, `is not JSON: ${messageOf(error)}`);
    }
  }

  private check<Value>(schema: z.ZodType<Value>, value: unknown, place: readonly string[]): Value {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    const [issue] = parsed.error.issues;
    const field = [...place, ...(issue?.path ?? [])].join('.');
    throw refusal({ file: this.file, field }, `is not as a shard writes it: ${issue?.message}`);
  }
}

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
export function notesOnBuild([{ record }]: ShardSet): string[] {
  if (isDeepStrictEqual(record.product, PRODUCT)) return [];
  const builds = `${productName(record.product)}, and this is ${productName(PRODUCT)}`;
  return [`the shards were made by ${builds}, which may give different results`];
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
