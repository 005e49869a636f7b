/**
 * A part of a request's tokens, such as a system prompt or one turn of a chat. Two requests with a segment of one id
 * have the same tokens, from their first up to where the shorter segment ends.
 */
export interface Segment {
  readonly id: number;
  /** Counted from the start of the prompt. It may reach into the answer. */
  readonly endTokens: number;
}

export type Prefix = readonly Segment[];

export const BLOCK_TOKENS = 16;

/** An id for `value` coming after all that `before` stands for. It has 53 bits, so that millions do not collide. */
export function chainedId(before: number, value: number | string): number {
  let [high, low] = [(before / 2 ** 32) ^ 0x9e3779b9, before ^ 0x7f4a7c15];
  const parts = typeof value === 'number' ? 2 : value.length;
  for (let at = 0; at < parts; at++) {
    const part = typeof value === 'string' ? value.charCodeAt(at) : (at === 0 ? value / 2 ** 32 : value) | 0;
    high = Math.imul(high ^ part ^ (low >>> 15), 0x85ebca6b);
    low = Math.imul(low + part + (high >>> 13), 0xc2b2ae35);
  }
  return ((high ^ (low >>> 16)) >>> 11) * 2 ** 32 + ((low ^ (high >>> 16)) >>> 0);
}

/** Of real tokens: words, or their ids. */
export function prefixOfTokens(tokens: readonly (number | string)[]): Prefix {
  const prefix: Segment[] = [];
  for (let endTokens = BLOCK_TOKENS, id = 0; endTokens <= tokens.length; endTokens += BLOCK_TOKENS) {
    id = chainedId(id, tokens.slice(endTokens - BLOCK_TOKENS, endTokens).join(' '));
    prefix.push({ id, endTokens });
  }
  return prefix;
}

/** The id of every token that a mock makes. */
export const OUTPUT_TOKEN_ID = 1;

/** Token ids that have just this prefix in common with other requests, given a number that no other request has. */
export function tokensOfPrefix(promptTokens: number, prefix: Prefix, unique: number): number[] {
  const tokens = Array<number>(promptTokens).fill(OUTPUT_TOKEN_ID);
  let start = 0;
  for (const { id, endTokens } of [...prefix, { id: chainedId(0, unique), endTokens: promptTokens }]) {
    if (start < promptTokens) tokens[start] = id;
    start = endTokens;
  }
  return tokens;
}
