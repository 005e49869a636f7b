import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { valueAt } from '../../../platform/json.ts';
import { messageOf, refusal } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { otherVersion } from '../../../platform/wording.ts';
import { fromExactJson } from './exact-json.ts';
import { fingerprintOf } from './fingerprint.ts';
import { RECORD_VERSION, SHARD_RECORD, type ShardFile, type ShardRecord, shardRecord } from './record.ts';

const MAX_RECORD_BYTES = 256 * 1024 * 1024;

/** The folder that a shard left. Every failure to read it is an `InputError`. */
export class SavedShard {
  readonly record: ShardRecord;
  private readonly file: string;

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

  verify({ name, sha256 }: ShardFile): void {
    const file = join(this.folder, name);
    if (fingerprintOf([file])[0]?.sha256 !== sha256) throw refusal(file, 'has changed since its shard wrote it');
  }

  /** A part that has been verified. A Weighbridge of this format's version wrote it, so its shape is known. */
  read<Data>({ name }: ShardFile): Data {
    return (fromExactJson(readFileSync(join(this.folder, name), 'utf8')) as { data: Data }).data;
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
