import { isObject, type JsonObject, textAt, valueAt } from '../../platform/json.ts';
import type { InferenceRequest } from '../server/job.ts';
import { OUTPUT_TOKEN_ID, prefixOfTokens } from '../server/prefix.ts';
import { HttpError } from './endpoints.ts';

const DEFAULT_OUTPUT_TOKENS = 16;
/** A request may ask for more than any context holds, and is refused only later. */
const MAX_CACHED_OUTPUT_TOKENS = 2 ** 17;

export type CompletionApi = 'text' | 'chat';

/** Each token of a mock's answer, in a text. */
export const OUTPUT_WORD = 'token';

export interface CompletionRequest extends InferenceRequest {
  readonly api: CompletionApi;
  readonly model: string;
  /** Words, or token ids. */
  readonly prompt: Tokens;
  readonly isStreamed: boolean;
  readonly includesUsage: boolean;
}

type Tokens = readonly (number | string)[];

const invalid = (field: string, expected: string) => new HttpError(400, `${field} must be ${expected}`, field);

/** Reads an OpenAI-style body. Fields that would not change the work, such as `temperature`, are ignored. */
export function readCompletionRequest(
  api: CompletionApi,
  body: unknown,
  served?: readonly string[],
): CompletionRequest {
  if (!isObject(body)) throw new HttpError(400, 'the body must be a JSON object');
  const model = body.model ?? served?.[0] ?? '';
  if (typeof model !== 'string') throw invalid('model', 'a text');
  if (served && !served.includes(model))
    throw new HttpError(404, `this server has ${served[0]}, not ${model}`, 'model');
  if ((body.n ?? 1) !== 1) throw invalid('n', '1');
  if (!isObject(body.stream_options ?? {})) throw invalid('stream_options', 'an object');
  const prompt = api === 'chat' ? tokensOfMessages(body.messages) : tokensOfPrompt(body.prompt);
  const outputTokens = countAt(body, 'max_completion_tokens') ?? countAt(body, 'max_tokens') ?? DEFAULT_OUTPUT_TOKENS;
  const answer = Array<number | string>(Math.min(outputTokens, MAX_CACHED_OUTPUT_TOKENS));
  const transferMs = Number(valueAt(body, 'kv_transfer_params', 'transfer_ms'));
  return {
    api,
    model,
    prompt,
    promptTokens: prompt.length,
    outputTokens,
    prefix: prefixOfTokens(prompt.concat(answer.fill(typeof prompt[0] === 'number' ? OUTPUT_TOKEN_ID : OUTPUT_WORD))),
    transferMs: transferMs >= 0 && transferMs < Infinity ? transferMs : undefined,
    isPrefilled: flagAt(body, 'kv_transfer_params', 'do_remote_prefill'),
    isStreamed: flagAt(body, 'stream'),
    includesUsage: flagAt(body, 'stream_options', 'include_usage'),
  };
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

function tokensOfPrompt(given: unknown): Tokens {
  // Some clients send a single prompt as a batch of one.
  const prompt = Array.isArray(given) && given.length === 1 && typeof given[0] !== 'number' ? given[0] : given;
  const isTokenIds = Array.isArray(prompt) && prompt.every((id) => Number.isInteger(id) && id >= 0);
  const tokens = isTokenIds ? prompt : typeof prompt === 'string' ? wordsOf(prompt) : [];
  if (tokens.length === 0) throw invalid('prompt', 'one text or one list of token ids, and not empty');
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
