import type { InferenceRequest } from '../server/job.ts';
import { BLOCK_TOKENS } from '../server/prefix.ts';
import { PrefixCache } from '../server/prefix-cache.ts';
export const ROUTERS = ['round-robin', 'least-loaded', 'kv'] as const;

export type RouterName = (typeof ROUTERS)[number];

/** What one frontend knows of a worker: only what it has sent there itself. */
export class WorkerLoad {
  requests = 0;
  /** Of prompts that have yet to give a first token. */
  prefillBlocks = 0;
  /** Of all its requests' prompts. */
  activeBlocks = 0;
  readonly sent = new PrefixCache(BLOCK_TOKENS);

  constructor(readonly cacheTokens: number) {}

  /** The blocks of a prompt that it would have to compute. */
  newBlocksOf({ promptTokens, prefix = [] }: InferenceRequest): number {
    return promptTokens / BLOCK_TOKENS - this.sent.find(prefix, this.sent.blocksOf(promptTokens));
  }

  remember({ promptTokens, outputTokens, prefix = [] }: InferenceRequest): void {
    const { sent } = this;
    sent.remember(prefix, sent.blocksOf(promptTokens + outputTokens - 1), sent.blocksOf(this.cacheTokens));
  }
}

/** The lowest wins. The incoming request's own blocks would add the same to each worker's. */
const COSTS: Record<RouterName, (load: WorkerLoad, request: InferenceRequest) => number> = {
  'round-robin': () => 0,
  'least-loaded': ({ requests }) => requests,
  kv: (load, request) => load.prefillBlocks + load.newBlocksOf(request) + load.activeBlocks,
};

/** Chooses among the workers of one role. Equal ones take turns. */
export class WorkerRouter<Worker extends { readonly load: WorkerLoad }> {
  workers: readonly Worker[] = [];
  private next = 0;

  constructor(private readonly name: RouterName) {}

  pick(request: InferenceRequest): Worker | undefined {
    const { workers, name } = this;
    let [best, lowest] = [0, Infinity];
    for (let offset = 0; offset < workers.length; offset++) {
      const at = (this.next + offset) % workers.length;
      const cost = COSTS[name]((workers[at] as Worker).load, request);
      if (cost < lowest) [best, lowest] = [at, cost];
    }
    this.next = best + 1;
    return workers[best];
  }
}
