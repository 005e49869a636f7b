import type { InferenceRequest } from '../../../mocks/server/job.ts';
import { chainedId, type Prefix, type Segment } from '../../../mocks/server/prefix.ts';
import { Heap } from '../../../platform/heap.ts';
import type { ArrivalProcess, RequestSizes } from '../../model/arrivals.ts';
import type { Window } from '../../model/scenario.ts';
import { type Streams, tokenSampler } from './random.ts';

/** Up to so many turns, drawing them all at the start takes less memory and time than a stream of their own. */
const MAX_TURNS_DRAWN_AHEAD = 64;

/** What a later turn adds to its conversation. */
interface Addition {
  readonly promptTokens: number;
  readonly outputTokens: number;
  readonly thinkMs: number;
}

/** A conversation, as its current request. */
interface Conversation extends InferenceRequest {
  readonly id: number;
  readonly shared: Prefix;
  readonly additions: Iterator<Addition, undefined>;
}

function additionSampler({ promptTokens, outputTokens, session }: RequestSizes, streams: Streams): () => Addition {
  const prompt = tokenSampler(promptTokens, streams('later prompts'));
  const output = tokenSampler(outputTokens, streams('later outputs'));
  const thinking = tokenSampler(session?.thinkMs ?? 0, streams('thinking'));
  return () => ({ promptTokens: prompt(), outputTokens: output(), thinkMs: thinking() });
}

function* drawn(count: number, draw: () => Addition): Generator<Addition, undefined> {
  for (let left = count; left > 0; left--) yield draw();
}

/**
 * Gives each of `openings` a shared prefix, and later turns. No draw depends on when an answer comes, so every policy
 * sees the same conversations, and one goes on even after a turn that failed.
 */
export class Conversations implements ArrivalProcess {
  atMs = Infinity;
  promptTokens = 1;
  outputTokens = 1;
  prefix: Prefix | undefined = undefined;
  sequel: Conversation | undefined = undefined;
  private opening: Conversation;
  private readonly later = new Heap<Conversation>();
  private begun = 0;
  private readonly draw;

  constructor(
    private readonly openings: ArrivalProcess,
    private readonly sizes: RequestSizes,
    private readonly window: Window,
    private readonly streams: Streams,
    private readonly loadIndex: number,
  ) {
    this.draw = {
      group: streams('groups'),
      turns: tokenSampler(sizes.session?.turns ?? 1, streams('turns')),
      addition: additionSampler(sizes, streams),
    };
    this.opening = this.drawConversation();
    this.showNext();
  }

  advance(): void {
    if (this.later.lowestKey < this.openings.atMs) this.later.pop();
    else {
      this.openings.advance();
      this.opening = this.drawConversation();
    }
    this.showNext();
  }

  release(freeMs: number, given?: unknown): void {
    const last = given as Conversation;
    const added = last.additions.next().value;
    if (!added) this.openings.release?.(freeMs);
    else if (freeMs + added.thinkMs < this.window.untilMs) {
      const promptTokens = last.promptTokens + last.outputTokens + added.promptTokens;
      this.later.push(freeMs + added.thinkMs, this.turnOf(last, promptTokens, added.outputTokens));
    }
    this.showNext();
  }

  private showNext(): void {
    const turn = this.later.lowestKey < this.openings.atMs ? (this.later.lowest as Conversation) : this.opening;
    this.atMs = Math.min(this.later.lowestKey, this.openings.atMs);
    this.promptTokens = turn.promptTokens;
    this.outputTokens = turn.outputTokens;
    this.prefix = turn.prefix;
    this.sequel = turn;
  }

  private drawConversation(): Conversation {
    const { draw, openings } = this;
    const { sharedPrefix } = this.sizes;
    const shared: Segment[] = [];
    if (sharedPrefix) {
      // Loads with prefixes of the same length have the same ones, so that a load can be written in phases.
      const id = chainedId(sharedPrefix.tokens, Math.floor(draw.group() * sharedPrefix.groups));
      shared.push({ id, endTokens: Math.min(sharedPrefix.tokens, openings.promptTokens) });
    }
    const id = chainedId(-1 - this.loadIndex, this.begun++);
    const additions = this.drawAdditions(draw.turns() - 1, id);
    return this.turnOf({ id, shared, additions }, openings.promptTokens, openings.outputTokens);
  }

  private drawAdditions(count: number, id: number): Conversation['additions'] {
    if (count < MAX_TURNS_DRAWN_AHEAD) {
      const additions: Addition[] = [];
      while (additions.length < count) additions.push(this.draw.addition());
      return additions.values();
    }
    const stream = this.streams(`conversation ${id}`);
    const draw = additionSampler(this.sizes, () => stream);
    return drawn(count, draw);
  }

  private turnOf(
    { id, shared, additions }: Omit<Conversation, keyof InferenceRequest>,
    promptTokens: number,
    outputTokens: number,
  ): Conversation {
    const prefix = this.sizes.session ? [...shared, { id, endTokens: promptTokens + outputTokens }] : shared;
    return { id, shared, additions, promptTokens, outputTokens, prefix };
  }
}
