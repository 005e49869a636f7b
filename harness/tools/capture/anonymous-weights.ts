import type { Pseudonyms } from './stand-ins.ts';

/** An escaped quote, a whole string with any colon after it, or a bare word. */
const TOKEN = /\\+"|("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[^\s{}[\],"'\\]+/gs;
const NUMBER = /^\s*(?:[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|Infinity)\s*%?|NaN|true|false|null|None)?\s*$/i;
const POOL = /^pool-\d{1,4}$/;

/**
 * The weights annotation with stand-ins. It goes token by token, so that it serves for text that is no JSON, and
 * leaves the spelling of numbers, repeated keys and every fault as they were.
 */
export function anonymousWeights(text: string, standIns: Pseudonyms): string {
  const key = (name: string) => (POOL.test(name) && !standIns.known(name) ? name : standIns.name(name, 'key'));
  return text.replace(TOKEN, (token, quoted: string | undefined, colon: string | undefined, offset: number) => {
    if (token.startsWith('\\')) return token;
    if (quoted === undefined) {
      const [, before, word = '', after] = /^(:(?!:))?(.*?)((?<!:):)?$/s.exec(token) ?? [];
      // After an opening quote, what looks like a number is an address that was cut short.
      const isValue = NUMBER.test(word) && (before !== undefined || !/["']/.test(text[offset - 1] ?? ''));
      return `${before ?? ''}${isValue ? word : key(word)}${after ?? ''}`;
    }
    const content = decoded(quoted);
    if (content === undefined) return `"\\?${key(quoted.slice(1, -1))}"${colon ?? ''}`;
    if (colon !== undefined) return JSON.stringify(key(content)) + colon;
    if (NUMBER.test(content)) return quoted;
    return JSON.stringify(content.startsWith('{') ? anonymousWeights(content, standIns) : key(content));
  });
}

function decoded(quoted: string): string | undefined {
  try {
    return JSON.parse(quoted);
  } catch {
    return undefined;
  }
}
