import { addressOfInstance, canonicalAddress } from '../../../platform/address.ts';
import { LABEL_PATTERN, SUBDOMAIN_PATTERN } from '../../../platform/fields.ts';

/** Gives each name and address one pseudonym, wherever it comes up. None is a word of the original text. */
export class Pseudonyms {
  private readonly given = new Map<string, string>();
  private readonly counts = new Map<string, number>();
  private readonly taken: ReadonlySet<string>;

  constructor(original: string) {
    this.taken = new Set([...(original.match(/[\w.-]+/g) ?? []), ...(original.match(/2001:db8:[\da-f:]+/g) ?? [])]);
  }

  /** The pseudonym that this name or address already has. */
  known(text: string): string | undefined {
    return this.given.get(canonicalAddress(text) ?? text);
  }

  /** Such as `pod-3`, after the role in which it first came up. What Kubernetes would refuse stays so. */
  name(text: string, role = 'name'): string {
    if (text === '') return text;
    return (
      this.address(text) ??
      this.give(text, role, (number) => {
        if (!SUBDOMAIN_PATTERN.test(text)) return `${role.toUpperCase()}_${number}`;
        return `${role}-${number}${LABEL_PATTERN.test(text) ? '' : '.invalid'}`;
      })
    );
  }

  uid(text: string): string {
    return this.give(text, 'uid', (number) => `00000000-0000-4000-a000-${String(number).padStart(12, '0')}`);
  }

  /** Of the same family, from the ranges kept for tests and examples. A port stays. Undefined for no address. */
  private address(text: string): string | undefined {
    const address = addressOfInstance(text);
    if (address === undefined) return undefined;
    const isIpv6 = address.includes(':');
    const pseudonym = this.give(address, isIpv6 ? 'IPv6' : 'IPv4', (number) =>
      isIpv6
        ? `2001:db8::${number > 0xffff ? `${(number >> 16).toString(16)}:` : ''}${(number & 0xffff).toString(16)}`
        : `198.${18 + (number >> 16)}.${(number >> 8) & 255}.${number & 255}`,
    );
    if (canonicalAddress(text)) return pseudonym;
    return `${text.startsWith('[') ? `[${pseudonym}]` : pseudonym}${/:\d+$/.exec(text)?.[0] ?? ''}`;
  }

  private give(text: string, series: string, spell: (number: number) => string): string {
    let pseudonym = this.given.get(text);
    while (pseudonym === undefined || this.taken.has(pseudonym)) {
      const number = (this.counts.get(series) ?? 0) + 1;
      this.counts.set(series, number);
      pseudonym = spell(number);
    }
    this.given.set(text, pseudonym);
    return pseudonym;
  }
}

/** An escaped quote, a whole string with any colon after it, or a bare word. */
const TOKEN = /\\+"|("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[^\s{}[\],"'\\]+/gs;
const NUMBER = /^\s*(?:[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|Infinity)\s*%?|NaN|true|false|null|None)?\s*$/i;
const POOL = /^pool-\d{1,4}$/;

/**
 * The weights annotation with pseudonyms. It goes token by token, so that it serves for text that is no JSON, and
 * leaves the spelling of numbers, repeated keys and every fault as they were.
 */
export function anonymousWeights(text: string, pseudonyms: Pseudonyms): string {
  const key = (name: string) => (POOL.test(name) && !pseudonyms.known(name) ? name : pseudonyms.name(name, 'key'));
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
    return JSON.stringify(content.startsWith('{') ? anonymousWeights(content, pseudonyms) : key(content));
  });
}

function decoded(quoted: string): string | undefined {
  try {
    return JSON.parse(quoted);
  } catch {
    return undefined;
  }
}
