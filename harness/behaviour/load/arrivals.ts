import type { Prefix } from '../../../mocks/server/prefix.ts';
import { Heap } from '../../../platform/heap.ts';
import type { ArrivalProcess } from '../../model/request.ts';
import type { Arrivals, LoadPlan, RequestSizes, TraceReader, Window } from '../../model/scenario.ts';
import { Conversations } from './conversations.ts';
import { type Random, randomStream, type Streams, tokenSampler } from './random.ts';
import { RateCurve } from './rate-curve.ts';

type Plan<Kind> = Extract<Arrivals, { kind: Kind }>;

export function startArrivals(load: LoadPlan, seed: number, loadIndex: number): ArrivalProcess {
  const streams: Streams = (purpose) => randomStream(seed, `load/${loadIndex}/${purpose}`);
  const { arrivals } = load;
  if (arrivals.kind === 'trace') return new Replay(arrivals, load);
  const openings = startSynthetic(arrivals, load, streams);
  return arrivals.sharedPrefix || arrivals.session
    ? new Conversations(openings, arrivals, load, streams, loadIndex)
    : openings;
}

function startSynthetic(arrivals: Plan<'rate' | 'concurrency'>, load: Window, streams: Streams): ArrivalProcess {
  if (arrivals.kind === 'concurrency') return new ClosedLoop(arrivals, load, streams);
  const isSteady = arrivals.finalPerSecond === undefined && !arrivals.burst && !arrivals.points;
  return isSteady ? new Poisson(arrivals, load, streams) : new VaryingPoisson(arrivals, load, streams);
}

abstract class Synthetic {
  atMs = Infinity;
  promptTokens = 1;
  outputTokens = 1;
  private readonly drawPrompt: () => number;
  private readonly drawOutput: () => number;

  constructor(sizes: RequestSizes, streams: Streams) {
    this.drawPrompt = tokenSampler(sizes.promptTokens, streams('prompts'));
    this.drawOutput = tokenSampler(sizes.outputTokens, streams('outputs'));
  }

  protected drawSizes(): void {
    this.promptTokens = this.drawPrompt();
    this.outputTokens = this.drawOutput();
  }
}

class Poisson extends Synthetic implements ArrivalProcess {
  private readonly random: Random;

  constructor(
    private readonly plan: Plan<'rate'>,
    private readonly window: Window,
    streams: Streams,
  ) {
    super(plan, streams);
    this.random = streams('times');
    this.atMs = window.fromMs;
    this.advance();
  }

  advance(): void {
    const atMs = this.atMs - (Math.log(1 - this.random()) * 1000) / this.plan.perSecond;
    this.atMs = atMs < this.window.untilMs ? atMs : Infinity;
    this.drawSizes();
  }
}

/** A Poisson process of rate 1, with its time stretched to follow the curve. */
class VaryingPoisson extends Synthetic implements ArrivalProcess {
  private readonly random: Random;
  private readonly curve: RateCurve;

  constructor(plan: Plan<'rate'>, window: Window, streams: Streams) {
    super(plan, streams);
    this.random = streams('times');
    this.curve = new RateCurve(plan, window);
    this.advance();
  }

  advance(): void {
    this.atMs = this.curve.advanceBy(-Math.log(1 - this.random()));
    this.drawSizes();
  }
}

/** All clients start together, and each sends its next request when its last has ended. */
class ClosedLoop extends Synthetic implements ArrivalProcess {
  private readonly freeClients = new Heap<null>();
  private requestsLeft: number;

  constructor(
    plan: Plan<'concurrency'>,
    private readonly window: Window,
    streams: Streams,
  ) {
    super(plan, streams);
    this.requestsLeft = plan.requests ?? Infinity;
    for (let client = 0; client < plan.clients; client++) this.release(window.fromMs);
    this.drawSizes();
  }

  advance(): void {
    this.freeClients.pop();
    this.atMs = this.freeClients.lowestKey;
    this.drawSizes();
  }

  release(freeMs: number): void {
    if (freeMs >= this.window.untilMs || this.requestsLeft === 0) return;
    this.requestsLeft--;
    this.freeClients.push(freeMs, null);
    this.atMs = this.freeClients.lowestKey;
  }
}

/** The trace, or its slice, starts when the load does. */
class Replay implements ArrivalProcess {
  atMs = Infinity;
  promptTokens = 1;
  outputTokens = 1;
  prefix: Prefix | undefined = undefined;
  private readonly reader: TraceReader;

  constructor(
    plan: Plan<'trace'>,
    private readonly window: Window,
  ) {
    this.reader = plan.open();
    this.advance();
  }

  advance(): void {
    const row = this.reader.next();
    const atMs = this.window.fromMs + (row?.offsetMs ?? Infinity);
    this.atMs = atMs < this.window.untilMs ? atMs : Infinity;
    this.promptTokens = row?.promptTokens ?? 1;
    this.outputTokens = row?.outputTokens ?? 1;
    this.prefix = row?.prefix;
  }

  close(): void {
    this.reader.close();
  }
}
