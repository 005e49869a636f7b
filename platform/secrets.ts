import { unescape as percentDecode } from 'node:querystring';
import { isObject } from './json.ts';
import { HIDDEN } from './secret-text.ts';
import { MAX_SHOWN_CHARACTERS } from './wording.ts';

export interface Credentials {
  readonly username: string;
  readonly password: string;
}

/** With no brackets, so that a command, URL or scenario that held a secret can still be run. */
export const HIDDEN_IN_REPORTS = 'redacted';

/** The `user:password@` of a URL, as written. */
const USERINFO = /(?<=:\/\/)[^\s/]*@/g;
/** A secret such as `admin` or `1234` may also be a name or a figure, so it is hidden only as a whole word. */
const COMMON_WORD = /^(?:[A-Z]?[a-z]{1,15}|[\d.]{1,15}|.{1,5})$/;
const MIN_WORD_CHARACTERS = 4;
/** The fields of a report that may quote a secret. Elsewhere a common word is a name, or a value of our own. */
const QUOTING_FIELDS =
  /^(?:message|stderr|failure|query|saw|explanation|warnings|subject|description|details|replay|set|var|value)$/;

/** What an endpoint holds before its `@`. */
export function credentialsIn(endpoint: string): Credentials {
  const { username = '', password = '' } = URL.canParse(endpoint) ? new URL(endpoint) : {};
  return { username: percentDecode(username), password: percentDecode(password) };
}

/** The password, and the form that basic auth gives it. */
export function secretsOfLogin({ username, password }: Credentials): string[] {
  return password === '' ? [] : [password, Buffer.from(`${username}:${password}`).toString('base64')];
}

const BACKSLASH = '(?:\\\\|%5C)';

/** Matches a text as it is, or escaped for a URL, a shell, JSON or Python: `a"b` also matches `a%22b` and `a\"b`. */
function patternOf(text: string): string {
  return text.replace(/\\+|[^A-Za-z\d]/gu, (character) => {
    if (character.startsWith('\\')) return `${BACKSLASH}+`;
    const units = character.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'));
    const inUrl = Buffer.from(character).toString('hex').replace(/../g, '%$&');
    const special = { ' ': '\\+', "'": "'\\\\''", '\n': '\\\\n', '\t': '\\\\t', '\r': '\\\\r' }[character];
    const [plain, inJson] = ['\\u', '\\\\u'].map((start) => units.map((unit) => start + unit).join(''));
    return `${BACKSLASH}{0,7}(?:${[special ?? [], plain, inUrl, inUrl.toUpperCase(), inJson].flat().join('|')})`;
  });
}

/** Its start too, which is what a message shows of a long value. A pattern for a very long one would not compile. */
const piecesOf = (secret: string) => [...(secret.match(/.{1,1000}/gsu) ?? []), secret.slice(0, MAX_SHOWN_CHARACTERS)];

const longestFirst = (secrets: Iterable<string>) =>
  [...new Set([...secrets].flatMap(piecesOf))].sort((a, b) => b.length - a.length);

/** For what a server or a script said: hides each secret wherever it stands, and the userinfo of any URL. */
export function redact(text: string, secrets: readonly string[]): string {
  return longestFirst(secrets)
    .reduce((rest, secret) => rest.replace(new RegExp(patternOf(secret), 'g'), HIDDEN), text)
    .replace(USERINFO, `${HIDDEN}@`);
}

export const isCommonWord = (secret: string) => COMMON_WORD.test(secret);

/** The secrets that a command has read, and the means to keep them out of what it reports. */
export class Secrets {
  private readonly patterns: { readonly pattern: RegExp; readonly isWord: boolean }[];
  /** A result is rendered several times, and its parts must stay the same objects. */
  private readonly copies = new WeakMap<object, unknown>();

  constructor(readonly values: readonly string[] = []) {
    const worthHiding = values.filter(({ length }) => length >= MIN_WORD_CHARACTERS);
    const encoded = worthHiding.map((secret) => Buffer.from(secret).toString('base64'));
    this.patterns = longestFirst([...worthHiding, ...encoded]).map((secret) => {
      const isWord = isCommonWord(secret);
      const source = isWord ? `(?<![\\w./-])${patternOf(secret)}(?![\\w/-]|\\.\\w)` : patternOf(secret);
      return { pattern: new RegExp(source, 'g'), isWord };
    });
  }

  static of(holders: Iterable<{ secrets(): readonly string[] } | undefined>): Secrets {
    return new Secrets([...holders].flatMap((holder) => holder?.secrets() ?? []));
  }

  /** A copy of plain data, with no secret in any text. What holds none is shared. */
  hideIn<Data>(data: Data, field = 'message'): Data {
    if (this.patterns.length === 0) return data;
    if (typeof data === 'string') return this.hide(data, QUOTING_FIELDS.test(field)) as Data;
    if (typeof data !== 'object' || data === null) return data;
    if (!this.copies.has(data)) this.copies.set(data, this.copyOf(data, field));
    return this.copies.get(data) as Data;
  }

  private hide(text: string, mayQuote: boolean): string {
    return this.patterns.reduce(
      (rest, { pattern, isWord }) => (isWord && !mayQuote ? rest : rest.replace(pattern, HIDDEN_IN_REPORTS)),
      text,
    );
  }

  private copyOf(data: object, field: string): object {
    if (data instanceof Map) return new Map(this.hideIn([...data], field));
    if (Array.isArray(data)) {
      const items = data.map((item) => this.hideIn(item, field));
      return items.every((item, index) => Object.is(item, data[index])) ? data : items;
    }
    if (!isObject(data) || ArrayBuffer.isView(data)) return data;
    const entries = Object.entries(data).map(
      ([key, value]) => [key, this.hideIn(value, field === 'vars' ? 'value' : key)] as const,
    );
    return entries.every(([key, value]) => Object.is(value, data[key])) ? data : Object.fromEntries(entries);
  }
}
