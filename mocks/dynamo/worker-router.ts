import { Scoreboard, ScoredPod, type Search } from '../ingress/scoreboard.ts';
import type { InferenceRequest } from '../server/job.ts';
import { BLOCK_TOKENS, type Prefix } from '../server/prefix.ts';

export const ROUTERS = ['round-robin', 'least-loaded', 'kv'] as const;

export type RouterName = (typeof ROUTERS)[number];

/** What one frontend knows of a worker: only what it has sent there itself. */
export class WorkerLoad extends ScoredPod {
  requests = 0;
  /** Of prompts that have yet to give a first token. */
  prefillBlocks = 0;
  /** Of all its requests' prompts. */
  activeBlocks = 0;

  constructor(
    readonly cacheTokens: number,
    board: Scoreboard,
  ) {
    super(board);
  }

  /** The blocks of a prompt that it would have to compute. */
  newBlocksOf({ promptTokens, prefix = [] }: InferenceRequest): number {
    return promptTokens / BLOCK_TOKENS - this.sent.find(prefix, this.sent.blocksOf(promptTokens));
  }

  remember({ promptTokens, outputTokens, prefix = [] }: InferenceRequest): void {
    const { sent } = this;
    sent.remember(prefix, sent.blocksOf(promptTokens + outputTokens - 1), sent.blocksOf(this.cacheTokens));
  }
}

/** The lowest wins, after `kv` has taken off the blocks that it has sent there. */
const LOADS: Record<RouterName, (load: WorkerLoad) => number> = {
  'round-robin': () => 0,
  'least-loaded': ({ requests }) => requests,
  kv: ({ prefillBlocks, activeBlocks }) => prefillBlocks + activeBlocks,
};

/** Less than one token's part of a block, by which two costs differ at least. */
const TIE = 0.5 / BLOCK_TOKENS;

/** Of equals, the first that it is shown. */
class Cheapest implements Search {
  readonly blockWorth = 1;
  ceiling: number;
  best = 0;

  constructor(
    private readonly board: Scoreboard,
    readonly prefix: Prefix,
    readonly blocks: number,
  ) {
    this.ceiling = board.loads.lowestKey;
  }

  visit(slot: number, foundBlocks: number): void {
    const cost = this.board.loads.keyOf(slot) - foundBlocks;
    if (cost > this.ceiling) return;
    this.best = slot;
    this.ceiling = cost - TIE;
  }
}

/** Chooses among the workers of one role. Equal ones take turns. */
export class WorkerRouter<Worker extends WorkerLoad> {
  readonly board = new Scoreboard(BLOCK_TOKENS);
  workers: readonly Worker[] = [];
  private next = 0;
  private readonly loadOf: (load: WorkerLoad) => number;

  constructor(readonly name: RouterName) {
    this.loadOf = LOADS[name];
  }

  configure(workers: readonly Worker[]): void {
    this.workers = workers;
    this.board.arrange(workers);
    for (const worker of workers) this.recount(worker);
  }

  /** To be called after a worker's counts have changed. */
  recount(worker: Worker): void {
    this.board.setLoad(worker, this.loadOf(worker));
  }

  pick({ promptTokens, prefix }: InferenceRequest): Worker | undefined {
    const { workers, board } = this;
    const turn = this.next < workers.length ? this.next : this.next % (workers.length || 1);
    let best = board.loads.nextWithin(turn, board.loads.lowestKey);
    if (best >= workers.length) best = board.loads.first;
    if (prefix && this.name === 'kv') {
      const search = new Cheapest(board, prefix, Math.floor(promptTokens / BLOCK_TOKENS));
      board.scan(search, turn, workers.length);
      board.scan(search, 0, turn);
      best = search.best;
    }
    this.next = best + 1;
    return workers[best];
  }
}
