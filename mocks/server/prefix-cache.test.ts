import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chainedId } from './prefix.ts';
import { PrefixCache } from './prefix-cache.ts';

const BLOCK = 4;

/** vLLM's block pool, with an entry for every block. */
class BlockPool {
  users = new Map<string, number>();
  /** The next to be evicted comes first. */
  free: string[] = [];
  private unnamed = 0;

  find(names: string[]) {
    const lacking = names.findIndex((name) => !this.users.has(name));
    const blocks = lacking < 0 ? names.length : lacking;
    return { blocks, inUse: names.slice(0, blocks).filter((name) => this.users.get(name) > 0).length };
  }

  take(names: string[]) {
    for (const name of names) this.users.set(name, (this.users.get(name) ?? 0) + 1);
    this.free = this.free.filter((name) => !names.includes(name));
  }

  release(held: string[], computed: string[], blocks: number) {
    this.take(computed);
    for (const name of held) {
      this.users.set(name, this.users.get(name) - 1);
      if (this.users.get(name) === 0) this.users.delete(name);
    }
    for (let block = computed.length; block < blocks; block++) this.free.push(`own ${this.unnamed++}`);
    for (const name of computed.toReversed()) {
      this.users.set(name, this.users.get(name) - 1);
      if (this.users.get(name) === 0) this.free.push(name);
    }
  }

  evictDownTo(blocks: number) {
    while (this.free.length > blocks) this.users.delete(this.free.shift());
  }

  get saved() {
    return [...this.users.values()].reduce((all, users) => all + Math.max(0, users - 1), 0);
  }
}

const namesOf = (prefix, blocks) =>
  Array.from({ length: blocks }, (_, block) =>
    prefix.find(({ endTokens }) => endTokens >= (block + 1) * BLOCK),
  ).flatMap((segment, block) => (segment ? `${segment.id}/${block}` : []));

/** A path down a small tree of texts. It may end part of the way through its last. */
const prefixes = fc.tuple(fc.array(fc.nat(1), { minLength: 1, maxLength: 3 }), fc.nat(9)).map(([path, short]) => {
  let [id, endTokens] = [0, 0];
  return path.map((branch, depth) => {
    id = chainedId(id, branch);
    const length = 3 + (id % 19);
    endTokens += depth === path.length - 1 ? Math.max(1, length - short) : length;
    return { id, endTokens };
  });
});
const steps = fc.array(
  fc.oneof(
    fc.record({ prefix: prefixes, blocks: fc.nat(14) }),
    fc.record({ leaving: fc.nat(5), more: fc.nat(6) }),
    fc.record({ room: fc.nat(25) }),
  ),
  { maxLength: 80, size: 'max' },
);

test('runs of blocks find, share and evict what a pool of single blocks does', () => {
  const seen = { hits: 0, shared: 0, evicted: 0 };
  fc.assert(
    fc.property(steps, (script) => {
      const [cache, pool, running] = [new PrefixCache(BLOCK), new BlockPool(), []];
      for (const step of script) {
        if ('prefix' in step) {
          const names = namesOf(step.prefix, step.blocks);
          const found = pool.find(names);
          expect({ blocks: cache.find(step.prefix, step.blocks), inUse: cache.foundInUse }).toEqual(found);
          pool.take(names);
          expect(cache.take(step.prefix, step.blocks)).toBe(names.length);
          running.push({ ...step, names, found: found.blocks });
          seen.hits += found.blocks;
          seen.shared += found.inUse;
        } else if ('room' in step) {
          seen.evicted += Math.max(0, pool.free.length - step.room);
          for (const each of [cache, pool]) each.evictDownTo(step.room);
        } else if (running.length > 0) {
          const [{ prefix, blocks, names, found }] = running.splice(step.leaving % running.length, 1);
          // It may have been cancelled in its prefill, or have gone on to an answer.
          const computed = Math.max(found, blocks + step.more - 2);
          cache.release(prefix, names.length, computed);
          pool.release(names, namesOf(prefix, computed), computed);
        }
        expect(cache.savedBlocks).toBe(pool.saved);
      }
    }),
    { numRuns: 400 },
  );
  for (const [what, blocks] of Object.entries(seen)) expect(blocks, what).toBeGreaterThan(500);
});
