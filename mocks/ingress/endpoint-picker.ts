import seedrandom from 'seedrandom';
import type { Member } from '../../platform/members.ts';
import type { InferenceRequest } from '../server/job.ts';
import type { Prefix } from '../server/prefix.ts';
import type { Upstream } from './balancer.ts';
import { Scoreboard, ScoredPod, type Search } from './scoreboard.ts';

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
/** More than rounding can move a score. */
const ROUNDING = 1e-9;

class Candidate extends ScoredPod {
  load: PodLoad | undefined = undefined;
  readAtMs = -Infinity;

  constructor(
    readonly member: Member,
    board: Scoreboard,
  ) {
    super(board);
  }
}

/** The pods of one pool, with the parts of their scores that hold until the next reading. */
type Scores = readonly { readonly candidate: Candidate; readonly queue: number; readonly cache: number }[];

/** The highest score wins, and equals draw lots. A pod's cost on the board is its score, negated. */
class HighestScore implements Search {
  readonly blockWorth: number;
  ceiling = Infinity;
  best = 0;
  private highest = -Infinity;
  private ties = 0;

  constructor(
    readonly prefix: Prefix,
    readonly blocks: number,
    private readonly scores: Scores,
    private readonly firstSlot: number,
    private readonly random: () => number,
  ) {
    this.blockWorth = WEIGHTS.prefix / Math.max(1, blocks);
  }

  visit(slot: number, foundBlocks: number): void {
    const at = slot - this.firstSlot;
    const { queue, cache } = this.scores[at] as Scores[number];
    const score = (foundBlocks > 0 ? (WEIGHTS.prefix * foundBlocks) / this.blocks : 0) + queue + cache;
    if (score > this.highest) {
      this.best = at;
      this.highest = score;
      this.ties = 1;
      this.ceiling = ROUNDING - score;
    } else if (score === this.highest && this.random() * ++this.ties < 1) this.best = at;
  }
}

/** Chooses a pod for each request, by the published scoring of llm-d's picker. F5's own is closed. */
export class EndpointPicker {
  private candidates = new Map<string, Candidate>();
  private readonly board = new Scoreboard(INDEX.blockTokens);
  private readonly scores = new Map<readonly Upstream[], Scores>();
  /** A pod that a rule reaches in two ways has no one place on the board. */
  private hasRepeats = false;
  private nextReadingMs = -Infinity;
  private readonly random = seedrandom.alea('endpoint-picker');

  constructor(private readonly readLoad: ReadLoad) {}

  configure(members: readonly Member[]): void {
    this.candidates = new Map(
      members.map((member) => [member.id, this.candidates.get(member.id) ?? new Candidate(member, this.board)]),
    );
    this.board.arrange([...this.candidates.values()]);
    this.hasRepeats = this.candidates.size < members.length;
    this.nextReadingMs = -Infinity;
  }

  /** `upstreams` are some of the members, in their order. */
  pick(upstreams: readonly Upstream[], { promptTokens, prefix = [] }: InferenceRequest, nowMs: number): Upstream {
    if (nowMs >= this.nextReadingMs) this.read(nowMs);
    const scores = this.scores.get(upstreams) ?? this.score(upstreams);
    const blocks = Math.floor(promptTokens / INDEX.blockTokens);
    const from = scores[0]?.candidate.slot ?? 0;
    const isInRow = !this.hasRepeats && scores.at(-1)?.candidate.slot === from + scores.length - 1;
    const search = new HighestScore(prefix, blocks, scores, from, this.random);
    if (isInRow) this.board.scan(search, from, from + scores.length);
    else
      for (const [at, { candidate }] of scores.entries()) search.visit(from + at, candidate.sent.find(prefix, blocks));
    scores[search.best]?.candidate.sent.remember(prefix, blocks, INDEX.blocks);
    return upstreams[search.best] as Upstream;
  }

  private score(upstreams: readonly Upstream[]): Scores {
    const candidates = upstreams.map(({ member }) => this.candidates.get(member.id) as Candidate);
    let [shortest, longest] = [Infinity, 0];
    for (const { load } of candidates) {
      shortest = Math.min(shortest, load?.waiting ?? shortest);
      longest = Math.max(longest, load?.waiting ?? longest);
    }
    const scores = candidates.map((candidate) => {
      const { load } = candidate;
      const queue = load
        ? WEIGHTS.queue * (longest > shortest ? (longest - load.waiting) / (longest - shortest) : 1)
        : 0;
      const cache = load ? WEIGHTS.cacheUse * (1 - load.cacheUse) : 0;
      this.board.setLoad(candidate, -queue - cache);
      return { candidate, queue, cache };
    });
    this.scores.set(upstreams, scores);
    return scores;
  }

  /** It reads only when a request needs it to, which is never more often than the real one would. */
  private read(nowMs: number): void {
    this.nextReadingMs = (Math.floor(nowMs / READING_PERIOD_MS) + 1) * READING_PERIOD_MS;
    this.scores.clear();
    for (const candidate of this.candidates.values()) {
      const load = this.readLoad(candidate.member, nowMs);
      if (load) candidate.readAtMs = nowMs;
      if (load || nowMs - candidate.readAtMs > STALE_MS) candidate.load = load;
    }
  }
}
