import { chainedId, type Prefix } from '../../../mocks/server/prefix.ts';
import { BadRow, isBlank } from './cells.ts';
import { HASH_COLUMN, PARENT_COLUMN } from './formats.ts';
import type { Records } from './records.ts';

const USUAL_BLOCK_TOKENS = 512;

/** What each row has in common with the others, from its `hash_ids` or else its conversation. */
export class RowPrefixes {
  /** Where a row names only the turn before it: the first turn of each. */
  private readonly roots = new Map<string, string>();

  constructor(private readonly records: Records) {}

  /** Of the last record. Throws `BadRow`. */
  of(promptTokens: number, outputTokens: number): Prefix | undefined {
    const hashes = this.records.hasHashes ? this.records.extra(HASH_COLUMN) : undefined;
    if (hashes)
      return this.ofBlocks(typeof hashes === 'string' ? (hashes.match(/[\w-]+/g) ?? []) : hashes, promptTokens);
    const session = this.sessionOf();
    return session ? [{ id: chainedId(0, session), endTokens: promptTokens + outputTokens }] : undefined;
  }

  private sessionOf(): string | undefined {
    const { records, roots } = this;
    const { session: column, marks } = records.format;
    const session = String((column && records.extra(column)) ?? '');
    if (isBlank(session)) return undefined;
    if (!marks?.includes(PARENT_COLUMN)) return session;
    roots.set(session, roots.get(String(records.extra(PARENT_COLUMN))) ?? session);
    return roots.get(session);
  }

  private ofBlocks(hashes: unknown, promptTokens: number): Prefix {
    if (!Array.isArray(hashes) || hashes.some((hash) => typeof hash === 'object'))
      throw new BadRow('is not a list of ids', HASH_COLUMN);
    let blockTokens = this.records.format.blockTokens ?? USUAL_BLOCK_TOKENS;
    // More ids than the prompt has such blocks show that its blocks are smaller.
    while (blockTokens > 1 && (hashes.length - 1) * blockTokens > promptTokens) blockTokens /= 2;
    let id = blockTokens;
    return hashes.map((hash, at) => {
      id = chainedId(id, hash);
      return { id, endTokens: Math.min(promptTokens, (at + 1) * blockTokens) };
    });
  }
}
