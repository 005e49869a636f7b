import seedrandom from 'seedrandom';
import type { Member } from '../../platform/members.ts';
import type { InferenceRequest } from '../server/job.ts';
import { PrefixCache } from '../server/prefix-cache.ts';
import type { Upstream } from './balancer.ts';

export interface PodLoad {
  readonly waiting: number;
  /** From 0 to 1. */
  readonly cacheUse: number;
}

/** Undefined when the pod does not answer. */
export type ReadLoad = (member: Member, nowMs: number) => PodLoad | undefined;

export const READING_PERIOD_MS = 50;
const STALE_MS = 2000;
const WEIGHTS = { queue: 2, cacheUse: 2, prefix: 3 };
const INDEX = { blockTokens: 64, blocks: 31_250 };

class Candidate {
  load: PodLoad | undefined = undefined;
  readAtMs = -Infinity;
  /** What the picker has sent there, which is not what the pod still holds. */
  readonly sent = new PrefixCache(INDEX.blockTokens);

  constructor(readonly member: Member) {}
}

/** Chooses a pod for each request, by the published scoring of llm-d's picker. F5's own is closed. */
export class EndpointPicker {
  private candidates = new Map<string, Candidate>();
  private nextReadingMs = -Infinity;
  private readonly random = seedrandom.alea('endpoint-picker');

  constructor(private readonly readLoad: ReadLoad) {}

  configure(members: readonly Member[]): void {
    this.candidates = new Map(
      members.map((member) => [member.id, this.candidates.get(member.id) ?? new Candidate(member)]),
    );
    this.nextReadingMs = -Infinity;
  }

  pick(upstreams: readonly Upstream[], { promptTokens, prefix = [] }: InferenceRequest, nowMs: number): Upstream {
    if (nowMs >= this.nextReadingMs) this.read(nowMs);
    const candidates = upstreams.map(({ member }) => this.candidates.get(member.id) as Candidate);
    let [shortest, longest] = [Infinity, 0];
    for (const { load } of candidates) {
      shortest = Math.min(shortest, load?.waiting ?? shortest);
      longest = Math.max(longest, load?.waiting ?? longest);
    }

    const blocks = Math.floor(promptTokens / INDEX.blockTokens);
    let [best, highest, ties] = [0, -Infinity, 0];
    for (let at = 0; at < candidates.length; at++) {
      const { load, sent } = candidates[at] as Candidate;
      let score = blocks > 0 ? (WEIGHTS.prefix * sent.find(prefix, blocks)) / blocks : 0;
      if (load) {
        score += WEIGHTS.queue * (longest > shortest ? (longest - load.waiting) / (longest - shortest) : 1);
        score += WEIGHTS.cacheUse * (1 - load.cacheUse);
      }
      if (score > highest) [best, highest, ties] = [at, score, 1];
      else if (score === highest && this.random() * ++ties < 1) best = at;
    }
    candidates[best]?.sent.remember(prefix, blocks, INDEX.blocks);
    return upstreams[best] as Upstream;
  }

  /** It reads only when a request needs it to, which is never more often than the real one would. */
  private read(nowMs: number): void {
    this.nextReadingMs = (Math.floor(nowMs / READING_PERIOD_MS) + 1) * READING_PERIOD_MS;
    for (const candidate of this.candidates.values()) {
      const load = this.readLoad(candidate.member, nowMs);
      if (load) candidate.readAtMs = nowMs;
      if (load || nowMs - candidate.readAtMs > STALE_MS) candidate.load = load;
    }
  }
}
