import type { Prefix } from '../../../mocks/server/prefix.ts';
import { Heap } from '../../../platform/heap.ts';
import type { ArrivalProcess, Arrivals, RatePlan, RequestSizes, TraceReader } from '../../model/arrivals.ts';
import type { LoadPlan, Window } from '../../model/scenario.ts';
import { Conversations } from './conversations.ts';
import { type Random, randomStream, type Streams, tokenSampler } from './random.ts';

type Plan<Kind> = Extract<Arrivals, { kind: Kind }>;

export function startArrivals(load: LoadPlan, seed: number, loadIndex: number): ArrivalProcess {
  const streams: Streams = (purpose) => randomStream(seed, `load/${loadIndex}/${purpose}`);
  const { arrivals } = load;
  if (arrivals.kind === 'trace') return new Replay(arrivals, load);
  const openings =
    arrivals.kind === 'rate' ? new Poisson(arrivals, load, streams) : new ClosedLoop(arrivals, load, streams);
  return arrivals.sharedPrefix || arrivals.session
    ? new Conversations(openings, arrivals, load, streams, loadIndex)
    : openings;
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

/** A Poisson process of rate 1, with its time stretched to follow the plan's rate. */
class Poisson extends Synthetic implements ArrivalProcess {
  private readonly random: Random;
  /** A steady rate needs none. */
  private readonly curve: RateCurve | undefined;

  constructor(
    private readonly plan: Plan<'rate'>,
    private readonly window: Window,
    streams: Streams,
  ) {
    super(plan, streams);
    const isSteady = plan.finalPerSecond === undefined && !plan.burst && !plan.points;
    this.random = streams('times');
    this.curve = isSteady ? undefined : new RateCurve(plan, window);
    this.atMs = window.fromMs;
    this.advance();
  }

  advance(): void {
    const gap = -Math.log(1 - this.random());
    const atMs = this.curve ? this.curve.advanceBy(gap) : this.atMs + (gap * 1000) / this.plan.perSecond;
    this.atMs = atMs < this.window.untilMs ? atMs : Infinity;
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

/** A rate of arrivals that ramps, bursts or follows a table. It is a line in pieces, so its integral has an exact inverse. */
class RateCurve {
  /** In arrivals a millisecond, for each millisecond. */
  private readonly rampSlope: number;
  /** With bursts, the even pieces are the bursts and the odd ones the time between. */
  private piece = 0;
  private atMs: number;

  constructor(
    private readonly plan: RatePlan,
    private readonly window: Window,
  ) {
    const { perSecond, finalPerSecond = perSecond } = plan;
    this.rampSlope = (finalPerSecond - perSecond) / 1000 / (window.untilMs - window.fromMs);
    this.atMs = window.fromMs;
  }

  /** Moves on by the time in which `arrivals` are expected. Infinity once that is past the window. */
  advanceBy(arrivals: number): number {
    const { untilMs } = this.window;
    let left = arrivals;
    while (this.atMs < untilMs) {
      const [perMs, slope] = this.lineHere();
      const endMs = Math.min(untilMs, this.pieceEndMs());
      const spanMs = endMs - this.atMs;
      const inPiece = (perMs + (slope * spanMs) / 2) * spanMs;
      if (left < inPiece) {
        // This form of the quadratic's root also holds where the slope is 0.
        if (left > 0) this.atMs += (2 * left) / (perMs + Math.sqrt(Math.max(0, perMs ** 2 + 2 * slope * left)));
        return this.atMs < untilMs ? this.atMs : Infinity;
      }
      left -= inPiece;
      this.atMs = endMs;
      this.piece++;
    }
    return Infinity;
  }

  /** The rate now, in arrivals a millisecond, and its slope. */
  private lineHere(): [perMs: number, slope: number] {
    const { perSecond, burst, points } = this.plan;
    const sinceMs = this.atMs - this.window.fromMs;
    if (burst && this.piece % 2 === 0) return [burst.perSecond / 1000, 0];
    if (!points) return [perSecond / 1000 + this.rampSlope * sinceMs, this.rampSlope];
    const [from, to] = [points[this.piece - 1], points[this.piece]];
    if (!from || !to) return [0, 0];
    const slope = (to.perSecond - from.perSecond) / 1000 / (to.atMs - from.atMs);
    return [from.perSecond / 1000 + slope * (sinceMs - from.atMs), slope];
  }

  private pieceEndMs(): number {
    const { burst, points } = this.plan;
    if (points) return this.window.fromMs + (points[this.piece]?.atMs ?? Infinity);
    if (!burst) return Infinity;
    const periodStartMs = this.window.fromMs + Math.floor(this.piece / 2) * burst.everyMs;
    return periodStartMs + (this.piece % 2 === 0 ? burst.forMs : burst.everyMs);
  }
}
