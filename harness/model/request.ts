import type { InferenceRequest } from '../../mocks/server/job.ts';
import type { PodTally, Tally } from './tally.ts';

/** One request, from its arrival through every attempt to serve it. */
export class Request implements InferenceRequest {
  readonly promptTokens: number;
  readonly outputTokens: number;
  retries = 0;
  /** Of the attempt under way. NaN when there is none, or the client waits for ever. */
  deadlineMs = Number.NaN;
  sentMs = Number.NaN;
  pod: PodTally | undefined = undefined;
  /** The channel's own note of the attempt under way. */
  attempt: unknown = undefined;

  constructor(
    content: InferenceRequest,
    readonly arrivedMs: number,
    readonly tally: Tally,
  ) {
    this.promptTokens = content.promptTokens;
    this.outputTokens = content.outputTokens;
  }
}
