import type { ServerResponse } from 'node:http';
import { type CompletionRequest, OUTPUT_WORD } from './completion-request.ts';
import { sendJson } from './endpoints.ts';

/** A word and a space, so that a client can count the tokens of a chunk. */
const TOKEN = `${OUTPUT_WORD} `;

const STYLES = {
  text: { idPrefix: 'cmpl', whole: 'text_completion', chunk: 'text_completion' },
  chat: { idPrefix: 'chatcmpl', whole: 'chat.completion', chunk: 'chat.completion.chunk' },
} as const;

/** The answer to one accepted request, in OpenAI's format. */
export class CompletionReply {
  sentTokens = 0;

  constructor(
    readonly request: CompletionRequest,
    readonly response: ServerResponse,
    private readonly id: string,
    private readonly createdMs: number,
    /** Tokens that are sent together go in events of at most this many. */
    private readonly tokensPerEvent: number,
  ) {}

  beginStream(): void {
    this.response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' }).flushHeaders();
  }

  /** Sends what is new among the first `tokens`. */
  streamUpTo(tokens: number): void {
    if (tokens > this.sentTokens) this.response.write(this.eventsUpTo(tokens));
  }

  finish(cachedTokens: number): void {
    const { api, promptTokens, outputTokens, isStreamed, includesUsage } = this.request;
    const usage = {
      prompt_tokens: promptTokens,
      completion_tokens: outputTokens,
      total_tokens: promptTokens + outputTokens,
      ...(cachedTokens > 0 && { prompt_tokens_details: { cached_tokens: cachedTokens } }),
    };
    if (isStreamed) {
      const usageEvent = includesUsage ? this.event([], usage) : '';
      this.response.end(`${this.eventsUpTo(outputTokens)}${usageEvent}data: [DONE]\n\n`);
      return;
    }
    const text = TOKEN.repeat(outputTokens);
    const output = api === 'chat' ? { message: { role: 'assistant', content: text } } : { text };
    sendJson(this.response, this.envelope('whole', [choiceOf(output, true)], usage));
  }

  private eventsUpTo(tokens: number): string {
    let events = '';
    while (this.sentTokens < tokens) events += this.tokenEvent(Math.min(tokens, this.sentTokens + this.tokensPerEvent));
    return events;
  }

  private tokenEvent(tokens: number): string {
    const { api, outputTokens, includesUsage } = this.request;
    const text = TOKEN.repeat(tokens - this.sentTokens);
    const role = this.sentTokens === 0 ? 'assistant' : undefined;
    this.sentTokens = tokens;
    const output = api === 'chat' ? { delta: { role, content: text } } : { text };
    return this.event([choiceOf(output, tokens === outputTokens)], includesUsage ? null : undefined);
  }

  private event(choices: object[], usage: object | null | undefined): string {
    return `data: ${JSON.stringify(this.envelope('chunk', choices, usage))}\n\n`;
  }

  private envelope(part: 'whole' | 'chunk', choices: object[], usage: object | null | undefined): object {
    const { api, model } = this.request;
    const created = Math.floor(this.createdMs / 1000);
    return { id: `${STYLES[api].idPrefix}-${this.id}`, object: STYLES[api][part], created, model, choices, usage };
  }
}

function choiceOf(output: object, isLast: boolean): object {
  return { index: 0, ...output, logprobs: null, finish_reason: isLast ? 'length' : null };
}
