import type { IncomingMessage } from 'node:http';
import type { InferenceRequest } from '../server/job.ts';

const TEXT = /"text":"([^"]*)"/g;
const CACHED = /"cached_tokens":(\d+)/;

/** The body of a request whose answer a `CompletionStream` can follow. */
export function streamedRequest(prompt: string | readonly number[], request: InferenceRequest, model?: string): string {
  const { outputTokens, transferMs, isPrefilled } = request;
  return JSON.stringify({
    model,
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: outputTokens,
    prompt,
    kv_transfer_params: { transfer_ms: transferMs, do_remote_prefill: isPrefilled },
  });
}

/** How far a mock's streamed answer has got. */
export class CompletionStream {
  firstTokenMs = Number.NaN;
  tokens = 0;
  cachedTokens = 0;

  follow(answer: IncomingMessage, nowMs: () => number, onTokens = () => {}): void {
    let unread = '';
    answer.setEncoding('latin1').on('data', (chunk: string) => {
      const text = unread + chunk;
      const whole = text.lastIndexOf('\n') + 1;
      unread = text.slice(whole);
      // Each token is one word and a space.
      for (const [, words = ''] of text.slice(0, whole).matchAll(TEXT)) this.tokens += words.split(' ').length - 1;
      this.cachedTokens = Number(CACHED.exec(text.slice(0, whole))?.[1] ?? this.cachedTokens);
      if (this.tokens > 0 && Number.isNaN(this.firstTokenMs)) this.firstTokenMs = nowMs();
      onTokens();
    });
  }
}
