import { unescape as percentDecode } from 'node:querystring';
import { isObject } from './json.ts';
import { HIDDEN, keysIn } from './secret-text.ts';
import { MAX_SHOWN_CHARACTERS } from './wording.ts';

export interface Credentials {
  readonly username: string;
  readonly password: string;
}

/** With no brackets, so that a command, URL or scenario that held a secret can still be run. */
const HIDDEN_IN_REPORTS = 'redacted';

/** The `user:password@` of a URL, as written. */
const USERINFO = /(?<=:\/\/)[^\s/]*@/g;
/** A secret such as `admin` or `1234` may also be a name or a figure, so it is hidden only as a whole word. */
const COMMON_WORD = /^(?:[A-Z]?[a-z]{1,11}|[\d.]{1,15}|.{1,5})$/;
const MIN_WORD_CHARACTERS = 4;
/** A longer secret is a certificate or a file, and has too many runs of letters to seek each. */
const MAX_KEY_CHARACTERS = 500;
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

const hexOf = (code: number, digits: number) => code.toString(16).padStart(digits, '0');

/** Matches a text as it is, or escaped for a URL, a shell, JSON or Python: `a"b` also matches `a%22b` and `a\"b`. */
function patternOf(text: string): string {
  return text.replace(/\\+|[^A-Za-z\d]/gu, (character) => {
    if (character.startsWith('\\')) return `${BACKSLASH}+`;
    const units = character.split('').map((unit) => hexOf(unit.charCodeAt(0), 4));
    const bytes = [...Buffer.from(character)].map((byte) => hexOf(byte, 2));
    const code = character.codePointAt(0) ?? 0;
    const each = (start: string, parts: string[]) => parts.map((part) => start + part).join('');
    const spellings = [
      { ' ': '\\+', "'": "'\\\\''", '\n': '\\\\n', '\t': '\\\\t', '\r': '\\\\r' }[character] ?? [],
      each('\\u', units),
      each('%', bytes),
      each('%', bytes).toUpperCase(),
      each(`${BACKSLASH}{1,4}u`, units),
      each(`${BACKSLASH}{1,4}x`, bytes),
      `${BACKSLASH}(?:x${hexOf(code, 2)}|U${hexOf(code, 8)})`,
    ];
    return `${BACKSLASH}{0,7}(?:${spellings.flat().join('|')})`;
  });
}

/** A message may show only a secret's start, or one word of it. A pattern for a very long one would not compile. */
function piecesOf(secret: string): string[] {
  // A remainder of up to 20 characters stays with the last piece, since on its own it could match any word or figure.
  const parts = secret.match(/.{1,1000}(?:.{1,20}$)?/gsu) ?? [];
  const words = secret.length > MAX_KEY_CHARACTERS ? [] : keysIn(secret);
  return [...new Set([...parts, secret.slice(0, MAX_SHOWN_CHARACTERS), ...words])];
}

const asWord = (secret: string) => `(?<![\\w./-])${patternOf(secret)}(?![\\w/-]|\\.\\w)`;

/** Every match is found before any is replaced, so secrets that overlap leave no part of each other. */
function replaced(text: string, patterns: readonly RegExp[], mark: string): string {
  const matches = patterns.flatMap((pattern) => [...text.matchAll(pattern)]).sort((a, b) => a.index - b.index);
  let [result, end] = ['', 0];
  for (const { 0: match, index } of matches) {
    if (index >= end) result += text.slice(end, index) + mark;
    end = Math.max(end, index + match.length);
  }
  return result + text.slice(end);
}

/** For what a server or a script said: hides each secret wherever it stands, and the userinfo of any URL. */
export function redact(text: string, secrets: readonly string[]): string {
  const patterns = secrets
    .filter(Boolean)
    .flatMap(piecesOf)
    .map((secret) => new RegExp((secret.length < MIN_WORD_CHARACTERS ? asWord : patternOf)(secret), 'g'));
  return replaced(text, patterns, HIDDEN).replace(USERINFO, `${HIDDEN}@`);
}

export const isCommonWord = (secret: string) => COMMON_WORD.test(secret);

interface Sought {
  readonly secret: string;
  readonly isWord: boolean;
  /** Its longest run of letters and digits, which no escaping changes. A pattern is slow to build, and few are needed. */
  readonly clue: string;
  pattern?: RegExp;
}

/** The secrets that a command has read, and the means to keep them out of what it reports. */
export class Secrets {
  private readonly sought: readonly Sought[];
  /** A result is rendered several times, and its parts must stay the same objects. */
  private readonly copies = new WeakMap<object, unknown>();
  /** A timeline repeats a few names many times. */
  private readonly cleanTexts = new Set<string>();

  constructor(values: readonly string[] = []) {
    const worthHiding = [...new Set(values)].filter(({ length }) => length >= MIN_WORD_CHARACTERS);
    const encoded = worthHiding.map((secret) => Buffer.from(secret).toString('base64'));
    this.sought = [...worthHiding, ...encoded].flatMap(piecesOf).map((secret) => {
      const [clue = ''] = secret.split(/[^A-Za-z\d]+/).sort((a, b) => b.length - a.length);
      return { secret, clue, isWord: isCommonWord(secret) };
    });
  }

  static of(holders: Iterable<{ secrets(): readonly string[] } | undefined>): Secrets {
    return new Secrets([...holders].flatMap((holder) => holder?.secrets() ?? []));
  }

  /** A copy of plain data, with no secret in any text. What holds none is shared. */
  hideIn<Data>(data: Data, field = 'message'): Data {
    if (this.sought.length === 0) return data;
    if (typeof data === 'string') return this.hide(data, QUOTING_FIELDS.test(field)) as Data;
    if (typeof data !== 'object' || data === null) return data;
    if (!this.copies.has(data)) this.copies.set(data, this.copyOf(data, field));
    return this.copies.get(data) as Data;
  }

  private hide(text: string, mayQuote: boolean): string {
    if (this.cleanTexts.has(text)) return text;
    const suspects = this.sought.filter(({ secret, clue }) => secret.length <= text.length && text.includes(clue));
    if (suspects.length === 0) this.cleanTexts.add(text);
    const patterns = suspects
      .filter(({ isWord }) => mayQuote || !isWord)
      .map((each) => {
        each.pattern ??= new RegExp((each.isWord ? asWord : patternOf)(each.secret), 'g');
        return each.pattern;
      });
    return replaced(text, patterns, HIDDEN_IN_REPORTS);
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
