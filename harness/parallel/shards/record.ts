import * as z from 'zod';
import type { Secrets } from '../../../platform/secrets.ts';
import type { Shard } from '../share.ts';
import { toExactJson } from './exact-json.ts';
import { digestOf, PRODUCT } from './fingerprint.ts';

export const SHARD_RECORD = 'shard.json';
export const RECORD_VERSION = 1;

/** These say where and how a command runs and reports, and change no result. */
const INCIDENTAL_OPTIONS = ['out', 'shard', 'json', 'verbose', 'workers', 'keep', 'githubAnnotations'];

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
export type ShardIdentity = Pick<ShardRecord, 'command' | 'options' | 'inputs'>;

export function optionsOf(flags: object): ShardIdentity['options'] {
  const options = Object.entries(flags).filter(([name]) => !INCIDENTAL_OPTIONS.includes(name));
  return Object.fromEntries(options.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The record is removed first and written last, so a folder that has one holds a finished shard. */
export class ShardWriter {
  constructor(
    private readonly folder: { remove(name: string): void; write(name: string, pieces: Iterable<string>): void },
    private readonly shard: Shard,
    private readonly identity: ShardIdentity,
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
    const record: ShardRecord = {
      ...({ version: RECORD_VERSION, shard: this.shard, product: PRODUCT } as const),
      ...this.identity,
      content,
    };
    this.folder.write(SHARD_RECORD, [`${JSON.stringify(this.secrets.hideIn(record), null, 2)}\n`]);
  }
}
