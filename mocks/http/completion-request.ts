import { isObject, type JsonObject, textAt, valueAt } from '../../platform/json.ts';
import type { InferenceRequest, Tokens } from '../server/job.ts';
import { OUTPUT_TOKEN_ID, prefixOfTokens } from '../server/prefix.ts';
import { HttpError, invalid } from './endpoints.ts';

const DEFAULT_TEXT_TOKENS = 16;
/** A chat with no limit may fill the context, but a real model ends its answer long before. */
const OWN_END_TOKENS = 1024;
const MAX_ANSWERS = 1024;
/** A request may ask for more than any context holds, and is refused only later. */
const MAX_CACHED_OUTPUT_TOKENS = 2 ** 17;

export type CompletionApi = 'text' | 'chat';

/** Each token of a mock's answer, in a text. */
export const OUTPUT_WORD = 'token';

export interface CompletionRequest {
  /** `n` for each prompt, in the order of their indexes. */
  readonly answers: readonly InferenceRequest[];
  readonly api: CompletionApi;
  readonly model: string;
  readonly isStreamed: boolean;
  readonly includesUsage: boolean;
}

/** Reads an OpenAI-style body. Fields that would not change the work, such as `temperature`, are ignored. */
export function readCompletionRequest(
  api: CompletionApi,
  body: unknown,
  served?: readonly string[],
  contextTokens = MAX_CACHED_OUTPUT_TOKENS,
): CompletionRequest {
  if (!isObject(body)) throw new HttpError(400, 'the body must be a JSON object');
  const model = body.model ?? served?.[0] ?? '';
  if (typeof model !== 'string') throw invalid('model', 'a text');
  if (served && !served.includes(model))
    throw new HttpError(404, `this server has ${served[0]}, not ${model}`, 'model');
  if (!isObject(body.stream_options ?? {})) throw invalid('stream_options', 'an object');
  const prompts = api === 'chat' ? [tokensOfMessages(body.messages)] : promptsOf(body.prompt);
  const choices = countAt(body, 'n') ?? 1;
  if (prompts.length * choices > MAX_ANSWERS)
    throw new HttpError(400, `a request may ask for at most ${MAX_ANSWERS} answers`, choices > 1 ? 'n' : 'prompt');
  const givenTokens = countAt(body, 'max_completion_tokens') ?? countAt(body, 'max_tokens');
  const endTokens = flagAt(body, 'ignore_eos') ? Infinity : OWN_END_TOKENS;
  const transferMs = Number(valueAt(body, 'kv_transfer_params', 'transfer_ms'));
  const answers = prompts.flatMap((prompt) => {
    const roomTokens = Math.max(1, contextTokens - prompt.length);
    const outputTokens = givenTokens ?? (api === 'chat' ? Math.min(roomTokens, endTokens) : DEFAULT_TEXT_TOKENS);
    const output = Array<number | string>(
      Math.min(outputTokens, Math.floor(MAX_CACHED_OUTPUT_TOKENS / prompts.length)),
    );
    const answer = {
      prompt,
      promptTokens: prompt.length,
      outputTokens,
      prefix: prefixOfTokens(prompt.concat(output.fill(typeof prompt[0] === 'number' ? OUTPUT_TOKEN_ID : OUTPUT_WORD))),
      transferMs: transferMs >= 0 && transferMs < Infinity ? transferMs : undefined,
      isPrefilled: flagAt(body, 'kv_transfer_params', 'do_remote_prefill'),
    };
    return Array.from({ length: choices }, (_, index) => ({ ...answer, choices: index === 0 ? choices : 0 }));
  });
  const isStreamed = flagAt(body, 'stream');
  return { answers, api, model, isStreamed, includesUsage: flagAt(body, 'stream_options', 'include_usage') };
}

function countAt(body: JsonObject, field: string): number | undefined {
  const count = body[field] ?? undefined;
  if (count === undefined || (typeof count === 'number' && Number.isInteger(count) && count >= 1)) return count;
  throw invalid(field, 'a whole number, at least 1');
}

function flagAt(body: JsonObject, ...path: string[]): boolean {
  const flag = valueAt(body, ...path) ?? false;
  if (typeof flag !== 'boolean') throw invalid(path.join('.'), 'true or false');
  return flag;
}

function promptsOf(given: unknown): Tokens[] {
  const isBatch = Array.isArray(given) && given.length > 0 && typeof given[0] !== 'number';
  return (isBatch ? given : [given]).map(tokensOfPrompt);
}

function tokensOfPrompt(prompt: unknown): Tokens {
  const isTokenIds = Array.isArray(prompt) && prompt.every((id) => Number.isInteger(id) && id >= 0);
  const tokens = isTokenIds ? prompt : typeof prompt === 'string' ? wordsOf(prompt) : [];
  if (tokens.length === 0) throw invalid('prompt', 'a text, a list of token ids, or a list of those, and none empty');
  return tokens;
}

function tokensOfMessages(messages: unknown): Tokens {
  if (!Array.isArray(messages)) throw invalid('messages', 'a list');
  const texts: string[] = [];
  for (const [index, message] of messages.entries()) {
    if (textAt(message, 'role') === undefined) throw invalid(`messages[${index}].role`, 'a text');
    const content = valueAt(message, 'content') ?? '';
    if (typeof content === 'string') texts.push(content);
    else if (Array.isArray(content)) for (const part of content) texts.push(textAt(part, 'text') ?? '');
    else throw invalid(`messages[${index}].content`, 'a text or a list of parts');
  }
  const tokens = wordsOf(texts.join(' '));
  if (tokens.length === 0) throw invalid('messages', 'a list with at least one word in it');
  return tokens;
}

const wordsOf = (text: string): string[] => text.match(/\S+/g) ?? [];
