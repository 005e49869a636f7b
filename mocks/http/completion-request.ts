import { isObject, type JsonObject, textAt, valueAt } from '../../platform/json.ts';
import { HttpError } from './endpoints.ts';

const DEFAULT_OUTPUT_TOKENS = 16;

export type CompletionApi = 'text' | 'chat';

export interface CompletionRequest {
  readonly api: CompletionApi;
  readonly model: string;
  readonly promptTokens: number;
  readonly outputTokens: number;
  readonly isStreamed: boolean;
  readonly includesUsage: boolean;
}

const invalid = (field: string, expected: string) => new HttpError(400, `${field} must be ${expected}`, field);

/** Reads an OpenAI-style body. Fields that would not change the work, such as `temperature`, are ignored. */
export function readCompletionRequest(api: CompletionApi, body: unknown, servedModel: string): CompletionRequest {
  if (!isObject(body)) throw new HttpError(400, 'the body must be a JSON object');
  const model = body.model ?? servedModel;
  if (typeof model !== 'string') throw invalid('model', 'a text');
  if (model !== servedModel) throw new HttpError(404, `this server has ${servedModel}, not ${model}`, 'model');
  if ((body.n ?? 1) !== 1) throw invalid('n', '1');
  if (!isObject(body.stream_options ?? {})) throw invalid('stream_options', 'an object');
  return {
    api,
    model,
    promptTokens: api === 'chat' ? tokensOfMessages(body.messages) : tokensOfPrompt(body.prompt),
    outputTokens: countAt(body, 'max_completion_tokens') ?? countAt(body, 'max_tokens') ?? DEFAULT_OUTPUT_TOKENS,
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

function tokensOfPrompt(given: unknown): number {
  // Some clients send a single prompt as a batch of one.
  const prompt = Array.isArray(given) && given.length === 1 && typeof given[0] !== 'number' ? given[0] : given;
  const isTokenIds = Array.isArray(prompt) && prompt.every((id) => Number.isInteger(id) && id >= 0);
  const tokens = isTokenIds ? prompt.length : typeof prompt === 'string' ? wordsOf(prompt) : 0;
  if (tokens === 0) throw invalid('prompt', 'one text or one list of token ids, and not empty');
  return tokens;
}

function tokensOfMessages(messages: unknown): number {
  if (!Array.isArray(messages)) throw invalid('messages', 'a list');
  let tokens = 0;
  for (const [index, message] of messages.entries()) {
    if (textAt(message, 'role') === undefined) throw invalid(`messages[${index}].role`, 'a text');
    const content = valueAt(message, 'content') ?? '';
    if (typeof content === 'string') tokens += wordsOf(content);
    else if (Array.isArray(content)) for (const part of content) tokens += wordsOf(textAt(part, 'text') ?? '');
    else throw invalid(`messages[${index}].content`, 'a text or a list of parts');
  }
  if (tokens === 0) throw invalid('messages', 'a list with at least one word in it');
  return tokens;
}

function wordsOf(text: string): number {
  const word = /\S+/g;
  let words = 0;
  while (word.test(text)) words++;
  return words;
}
