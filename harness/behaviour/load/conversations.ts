import type { InferenceRequest } from '../../../mocks/server/job.ts';
import { chainedId, type Prefix, type Segment } from '../../../mocks/server/prefix.ts';
import { Heap } from '../../../platform/heap.ts';
import type { ArrivalProcess } from '../../model/request.ts';
import type { RequestSizes, Window } from '../../model/scenario.ts';
import { type Streams, tokenSampler } from './random.ts';

/** One request of a conversation, and what follows its answer. */
interface Turn extends InferenceRequest {
  sequel: { readonly thinkMs: number; readonly turn: Turn } | undefined;
}

/**
 * Gives each of `openings` a shared prefix, and later turns. A whole conversation is drawn when it begins, so every
 * policy sees the same ones, and it goes on even after a turn that failed.
 */
export class Conversations implements ArrivalProcess {
  atMs = Infinity;
  promptTokens = 1;
  outputTokens = 1;
  prefix: Prefix | undefined = undefined;
  sequel: Turn['sequel'] = undefined;
  private opening: Turn;
  private readonly later = new Heap<Turn>();
  private begun = 0;
  private readonly draw;

  constructor(
    private readonly openings: ArrivalProcess,
    private readonly sizes: RequestSizes,
    private readonly window: Window,
    streams: Streams,
    private readonly loadIndex: number,
  ) {
    this.draw = {
      group: streams('groups'),
      turns: tokenSampler(sizes.session?.turns ?? 1, streams('turns')),
      thinkMs: tokenSampler(sizes.session?.thinkMs ?? 0, streams('thinking')),
      prompt: tokenSampler(sizes.promptTokens, streams('later prompts')),
      output: tokenSampler(sizes.outputTokens, streams('later outputs')),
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
    const sequel = given as Turn['sequel'];
    if (!sequel) this.openings.release?.(freeMs);
    else if (freeMs + sequel.thinkMs < this.window.untilMs) this.later.push(freeMs + sequel.thinkMs, sequel.turn);
    this.showNext();
  }

  private showNext(): void {
    const turn = this.later.lowestKey < this.openings.atMs ? (this.later.lowest as Turn) : this.opening;
    this.atMs = Math.min(this.later.lowestKey, this.openings.atMs);
    this.promptTokens = turn.promptTokens;
    this.outputTokens = turn.outputTokens;
    this.prefix = turn.prefix;
    this.sequel = turn.sequel;
  }

  private drawConversation(): Turn {
    const { draw, openings } = this;
    const { sharedPrefix, session } = this.sizes;
    const shared: Segment[] = [];
    if (sharedPrefix) {
      // Loads with prefixes of the same length have the same ones, so that a load can be written in phases.
      const id = chainedId(sharedPrefix.tokens, Math.floor(draw.group() * sharedPrefix.groups));
      shared.push({ id, endTokens: Math.min(sharedPrefix.tokens, openings.promptTokens) });
    }
    const id = chainedId(-1 - this.loadIndex, this.begun++);
    const turnOf = (promptTokens: number, outputTokens: number): Turn => {
      const prefix = session ? [...shared, { id, endTokens: promptTokens + outputTokens }] : shared;
      return { promptTokens, outputTokens, prefix, sequel: undefined };
    };
    const first = turnOf(openings.promptTokens, openings.outputTokens);
    for (let last = first, turns = draw.turns(); turns > 1; turns--) {
      const turn = turnOf(last.promptTokens + last.outputTokens + draw.prompt(), draw.output());
      last.sequel = { thinkMs: draw.thinkMs(), turn };
      last = turn;
    }
    return first;
  }
}
