import * as z from 'zod';
import type { Secrets } from '../../../platform/secrets.ts';
import { digestOf, fingerprintOf, PRODUCT } from './fingerprint.ts';

export interface Shard {
  /** From 1. */
  readonly position: number;
  readonly count: number;
}

/** What a command with no `--shard` runs. */
export const WHOLE: Shard = { position: 1, count: 1 };

/** Dealt like cards, so that a folder of long scenarios is spread over the shards. */
export function shareOf<Item>(items: readonly Item[], { position, count }: Shard): Item[] {
  return items.filter((_, index) => index % count === position - 1);
}

/** Undoes `shareOf`: the items of all the shares, in their first order. */
export function gathered<Item>(shares: readonly (readonly Item[])[]): Item[] {
  const dealt = shares.flatMap((share) => share.map((item, round) => ({ item, round })));
  return dealt.sort((a, b) => a.round - b.round).map(({ item }) => item);
}

export const sizeOfShare = (total: number, { position, count }: Shard) => Math.floor((total - position) / count) + 1;

export const SHARD_RECORD = 'shard.json';
export const RECORD_VERSION = 1;

/** These say where and how a command runs and reports, and change no result. */
const INCIDENTAL_OPTIONS = ['out', 'shard', 'json', 'verbose', 'workers', 'keep', 'githubAnnotations'];
/** Its file is among the inputs, which count by content. */
const PATH_OPTION = 'analyzerManifests';

export const fileName = z.string().regex(/^\w[\w.-]*$/);
const fingerprint = z.object({ name: z.string(), sha256: z.string() });
/** A file beside the record. */
export const part = fingerprint.extend({ name: fileName });
export type ShardFile = z.infer<typeof part>;

export const shardRecord = z.object({
  version: z.literal(RECORD_VERSION),
  command: z.enum(['run', 'explore', 'tune', 'diff']),
  shard: z
    .object({ position: z.int().min(1), count: z.int().min(1) })
    .refine(({ position, count }) => position <= count, 'the position is past the count'),
  product: z.object({ version: z.string(), build: z.string() }),
  options: z.record(z.string(), z.unknown()),
  inputs: z.array(fingerprint),
  /** Each command has its own. */
  content: z.unknown(),
});
export type ShardRecord = z.infer<typeof shardRecord>;

/** What all the shards of one command line have in common. */
export function identityOf(command: string, flags: object, files: readonly string[]) {
  const options = Object.entries(flags).filter(([name]) => name !== PATH_OPTION && !INCIDENTAL_OPTIONS.includes(name));
  return {
    command,
    options: Object.fromEntries(options.sort(([a], [b]) => (a < b ? -1 : 1))),
    inputs: fingerprintOf(files),
  };
}

/** The record is removed first and written last, so a folder that has one holds a finished shard. */
export class ShardWriter {
  constructor(
    private readonly folder: { remove(name: string): void; write(name: string, pieces: Iterable<string>): void },
    readonly shard: Shard,
    readonly identity: ReturnType<typeof identityOf>,
    private readonly secrets: Secrets,
  ) {
    folder.remove(SHARD_RECORD);
  }

  save(name: string, data: unknown): ShardFile {
    const text = `${toExactJson({ version: RECORD_VERSION, data: this.secrets.hideIn(data) })}\n`;
    this.folder.write(name, [text]);
    return { name, sha256: digestOf(text) };
  }

  finish(content: object): void {
    const record = { version: RECORD_VERSION, shard: this.shard, product: PRODUCT, ...this.identity, content };
    this.folder.write(SHARD_RECORD, [`${JSON.stringify(this.secrets.hideIn(record), null, 2)}\n`]);
  }
}

const NUMBER = 'weighbridge/number';

/** JSON that keeps the numbers which plain JSON loses: the infinities, NaN and -0. */
export function toExactJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => {
    if (Object.is(item, -0)) return { [NUMBER]: '-0' };
    return typeof item === 'number' && !Number.isFinite(item) ? { [NUMBER]: String(item) } : item;
  });
}

export function fromExactJson(text: string): unknown {
  if (!text.includes(NUMBER)) return JSON.parse(text);
  return JSON.parse(text, (_, item: unknown) =>
    typeof item === 'object' && item !== null && NUMBER in item ? Number(item[NUMBER]) : item,
  );
}
