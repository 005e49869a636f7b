import { Ranking } from '../../platform/ranking.ts';
import type { Prefix } from '../server/prefix.ts';
import { PrefixCache } from '../server/prefix-cache.ts';

/** A pod on a scoreboard. */
export class ScoredPod {
  /** Its place in the order, or -1 while it has none. */
  slot = -1;
  /** What the router has sent there, which is not what the pod still holds. */
  readonly sent: PrefixCache;

  constructor(board: Scoreboard) {
    this.sent = new PrefixCache(board.blockTokens, (id, isHeld) => board.index(this, id, isHeld));
  }
}

/** A router's choice of a pod for one request. */
export interface Search {
  readonly prefix: Prefix;
  readonly blocks: number;
  /** What each block that a pod was sent takes off its cost. */
  readonly blockWorth: number;
  /** A pod that costs more is of no interest. `visit` may lower it. */
  readonly ceiling: number;
  visit(slot: number, foundBlocks: number): void;
}

/**
 * Pods that were sent at most `blocks` of a prompt, unless they are in a narrower tier too. For a chat, the tiers might be
 * all pods (0 blocks), those that were sent its system prompt (8), and the one that was sent its earlier turns (40).
 */
interface Tier {
  readonly pods: readonly ScoredPod[];
  blocks: number;
  readonly wider: Tier | undefined;
}

/**
 * Finds the few pods that a router need score for a request. A pod costs its load, which changes for few pods between
 * requests, less the worth of the prompt's blocks that it was sent.
 */
export class Scoreboard {
  private entries: readonly ScoredPod[] = [];
  /** By slot. */
  loads = new Ranking();
  /** By segment, those that were sent some of it, in order. */
  private readonly holders = new Map<number, ScoredPod[]>();

  constructor(readonly blockTokens: number) {}

  /** Sets their order, with every load at 0. Those left out forget what they were sent. */
  arrange(entries: readonly ScoredPod[]): void {
    const staying = new Set(entries);
    for (const entry of this.entries.filter((entry) => !staying.has(entry))) {
      entry.sent.evictDownTo(0);
      entry.slot = -1;
    }
    const slots = entries.map(({ slot }) => slot).filter((slot) => slot >= 0);
    this.entries = entries;
    this.loads = new Ranking();
    for (const entry of entries) entry.slot = this.loads.add(0);
    if (slots.some((slot, at) => slot < (slots[at - 1] ?? 0)))
      for (const holders of this.holders.values()) holders.sort((a, b) => a.slot - b.slot);
  }

  setLoad({ slot }: ScoredPod, load: number): void {
    if (slot >= 0) this.loads.set(slot, load);
  }

  index(entry: ScoredPod, id: number, isHeld: boolean): void {
    const holders = this.holders.get(id);
    if (!holders) this.holders.set(id, [entry]);
    else if (isHeld) holders.splice(placeIn(holders, entry.slot), 0, entry);
    else if (holders.length > 1) holders.splice(placeIn(holders, entry.slot), 1);
    else this.holders.delete(id);
  }

  /** Visits pods of a range of slots, in order, and skips only those that cost more than the ceiling by then. */
  scan(search: Search, from: number, until: number): void {
    let tier: Tier = { pods: this.entries, blocks: 0, wider: undefined };
    for (const { id, endTokens } of search.prefix) {
      const blocks = Math.min(search.blocks, Math.floor(endTokens / this.blockTokens));
      if (blocks <= tier.blocks) continue;
      const pods = this.holders.get(id);
      if (!pods) break;
      if (pods.length < tier.pods.length) tier = { pods, blocks, wider: tier };
      else tier.blocks = blocks;
    }
    this.scanTier(search, tier, from, until);
  }

  private scanTier(search: Search, { pods, blocks, wider }: Tier, from: number, until: number): void {
    let unseen = from;
    // It leaps by turns to the next pod whose load is low enough, and to the next that is in the tier.
    for (let slot = from; slot < until; ) {
      slot = this.loads.nextWithin(slot, search.ceiling + blocks * search.blockWorth);
      if (slot >= until) break;
      const member = wider ? (pods[placeIn(pods, slot)]?.slot ?? until) : slot;
      if (member > slot) {
        slot = member;
        continue;
      }
      if (wider) this.scanTier(search, wider, unseen, slot);
      search.visit(slot, blocks > 0 ? (this.entries[slot] as ScoredPod).sent.find(search.prefix, search.blocks) : 0);
      unseen = ++slot;
    }
    if (wider) this.scanTier(search, wider, unseen, until);
  }
}

/** How many of `entries` come before `slot`. */
function placeIn(entries: readonly ScoredPod[], slot: number): number {
  let low = 0;
  for (let high = entries.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((entries[middle] as ScoredPod).slot < slot) low = middle + 1;
    else high = middle;
  }
  return low;
}
