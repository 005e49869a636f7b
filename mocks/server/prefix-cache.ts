import type { Prefix } from './prefix.ts';

/** Blocks in a row that the same requests use, or that were last used together. */
class Run {
  users = 0;
  /** The runs before and after it in its segment. */
  before: Run | undefined = undefined;
  after: Run | undefined = undefined;
  /** Its neighbours in the order of eviction, while it has no users. */
  older: Run = this;
  newer: Run = this;

  constructor(
    /** Undefined for blocks that no other request can have. They only take up room. */
    readonly id: number | undefined,
    readonly from: number,
    public until: number,
  ) {}
}

/**
 * The blocks of KV cache that requests can share, as vLLM keeps them: counted once, and when unused, evicted least
 * recently used first, a request's last block before its first. A block belongs to the segment that has its last token.
 */
export class PrefixCache {
  /** How many blocks the requests would need beyond those that they use, if they did not share. */
  savedBlocks = 0;
  /** Of the blocks that `find` last found, those that a request is using. */
  foundInUse = 0;
  private unusedBlocks = 0;
  private readonly firstRuns = new Map<number, Run>();
  /** A ring, whose `newer` is the next to be evicted. */
  private readonly unused = new Run(undefined, 0, 0);

  constructor(
    readonly blockTokens: number,
    /** Told when it gains its first block of a segment, and when it loses its last. */
    private readonly holds?: (id: number, isHeld: boolean) => void,
  ) {}

  blocksOf(tokens: number): number {
    return Math.floor(tokens / this.blockTokens);
  }

  /** How many of the first `most` blocks it has, without a gap. */
  find(prefix: Prefix, most: number): number {
    let blocks = 0;
    this.foundInUse = 0;
    for (const { id, endTokens } of prefix) {
      const end = Math.min(most, this.blocksOf(endTokens));
      for (let run = blocks < end ? this.firstRuns.get(id) : undefined; run && blocks < end; run = run.after) {
        blocks = Math.min(run.until, end);
        if (run.users > 0) this.foundInUse = blocks;
      }
      if (blocks < end || blocks === most) break;
    }
    return blocks;
  }

  /** Uses the prefix's blocks among the first `most`, and adds those that are missing. Returns how many they are. */
  take(prefix: Prefix, most: number): number {
    let blocks = 0;
    for (const { id, endTokens } of prefix) {
      const end = Math.min(most, this.blocksOf(endTokens));
      for (let before: Run | undefined; blocks < end; blocks = before.until) {
        const run: Run | undefined = before ? before.after : this.firstRuns.get(id);
        if (!run) before = this.link(new Run(id, blocks, end), before);
        else {
          if (run.until > end) this.split(run, end);
          if (run.users > 0) this.savedBlocks += run.until - run.from;
          else this.unqueue(run);
          before = run;
        }
        before.users++;
      }
    }
    return blocks;
  }

  /** A request that took `held` blocks leaves. Its first `computed` stay until they are evicted. */
  release(prefix: Prefix, held: number, computed: number): void {
    const named = Math.min(computed, this.blocksOf(prefix.at(-1)?.endTokens ?? 0));
    if (named !== held) {
      this.take(prefix, named);
      this.drop(prefix, held, false);
    }
    if (computed > named) this.queueUnnamed(computed - named);
    this.drop(prefix, named, true);
  }

  /** For a router's own record of where it has sent prompts. */
  remember(prefix: Prefix, blocks: number, capacity: number): void {
    this.release(prefix, this.take(prefix, blocks), blocks);
    this.evictDownTo(capacity);
  }

  evictDownTo(unusedBlocks: number): void {
    for (let excess = this.unusedBlocks - Math.max(0, unusedBlocks); excess > 0; ) {
      const run = this.unused.newer;
      const evicted = Math.min(excess, run.until - run.from);
      run.until -= evicted;
      this.unusedBlocks -= evicted;
      excess -= evicted;
      if (run.until > run.from) return;
      this.unqueue(run);
      this.unlink(run);
    }
  }

  private drop(prefix: Prefix, blocks: number, isKept: boolean): void {
    for (let at = prefix.length - 1; at >= 0; at--) {
      const { id, endTokens } = prefix[at] as Prefix[number];
      const end = Math.min(blocks, this.blocksOf(endTokens));
      if (end <= (at > 0 ? this.blocksOf(prefix[at - 1]?.endTokens as number) : 0)) continue;
      let run = this.firstRuns.get(id);
      while (run?.after && run.until < end) run = run.after;
      for (; run; run = run.before) {
        if (--run.users > 0) this.savedBlocks -= run.until - run.from;
        else if (isKept) this.queue(run);
        else this.unlink(run);
      }
    }
  }

  private queue(run: Run): void {
    const { after } = run;
    // Blocks that will be evicted one after another need only one run.
    if (after === this.unused.older) {
      this.unqueue(after);
      run.until = after.until;
      run.after = after.after;
      if (run.after) run.after.before = run;
    }
    this.queueBefore(this.unused, run);
    this.unusedBlocks += run.until - run.from;
  }

  private queueUnnamed(blocks: number): void {
    const newest = this.unused.older;
    if (newest.id === undefined && newest !== this.unused) newest.until += blocks;
    else this.queueBefore(this.unused, new Run(undefined, 0, blocks));
    this.unusedBlocks += blocks;
  }

  private queueBefore(newer: Run, run: Run): void {
    run.older = newer.older;
    run.newer = newer;
    run.older.newer = run;
    newer.older = run;
  }

  private unqueue(run: Run): void {
    run.older.newer = run.newer;
    run.newer.older = run.older;
    this.unusedBlocks -= run.until - run.from;
  }

  private split(run: Run, at: number): void {
    const rest = new Run(run.id, at, run.until);
    rest.users = run.users;
    rest.after = run.after;
    if (rest.after) rest.after.before = rest;
    run.until = at;
    this.link(rest, run);
    if (run.users === 0) this.queueBefore(run, rest);
  }

  private link(run: Run, before: Run | undefined): Run {
    run.before = before;
    if (before) before.after = run;
    else {
      this.firstRuns.set(run.id as number, run);
      this.holds?.(run.id as number, true);
    }
    return run;
  }

  private unlink({ id, before }: Run): void {
    if (before) before.after = undefined;
    else if (id !== undefined && this.firstRuns.delete(id)) this.holds?.(id, false);
  }
}
