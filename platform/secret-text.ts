export const HIDDEN = '[redacted]';

// These three match a name as `wordsOf` gives it.
const PASSWORD = /pass(?:word|wd|phrase)|(?:^|_)(?:pass|pwd?)$/;
const OTHER_SECRET =
  /secret|credential|token(?!s|iz)|(?:^|_)(?:auth|authorization|bearer|cookie|creds|dsn|pat|sig|signature)$|apikey|(?<!topology|label|map|script|cache|metric|sort|state)_key$/;
/** These say where a secret is kept, or measure tokens of text. */
export const HARMLESS_END =
  /_(?:name|ref|path|file|dir|type|mode|enabled|url|endpoint|metric|query|latency|seconds|ms|limit|budget)$/;
/** `token: 30s` and `auth: true` are settings. A password is hidden even so. */
const SETTING = /^(?:\d{1,5}(?:\.\d+)?(?:ms|s|m)?|true|false)$/;

const verdicts = new Map<string, 'password' | 'secret' | 'harmless'>();
const REMEMBERED_NAMES = 10_000;

/** `apiKey` and `API-KEY` both give `api_key`. */
export const wordsOf = (name: string) => name.replace(/(?<=[a-z])(?=[A-Z])|[^A-Za-z\d]+/g, '_').toLowerCase();

/** Whether a field, variable, flag or parameter of this name holds a secret. `max_tokens` and `secretName` do not. */
export function isSecret(name: string, value: string): boolean {
  let verdict = verdicts.get(name);
  if (verdict === undefined) {
    const words = wordsOf(name);
    if (HARMLESS_END.test(words)) verdict = 'harmless';
    else verdict = PASSWORD.test(words) ? 'password' : OTHER_SECRET.test(words) ? 'secret' : 'harmless';
    if (verdicts.size < REMEMBERED_NAMES) verdicts.set(name, verdict);
  }
  return verdict !== 'harmless' && value !== '' && (verdict === 'password' || !SETTING.test(value));
}

/** `window`, `leastLoaded`, `DCGM`, `Qwen3` or `2048`. */
const WORD = /^(?=.{0,23}$)(?:[a-z]*(?:[A-Z][a-z]+)*[A-Z]?\d{0,2}|[A-Z]+\d{0,2}|\d+)$/;

/** Its runs of eight or more letters and digits that make no word, as in `k3Yv9qTw` or a UUID. */
export const keysIn = (text: string) => text.match(/[A-Za-z\d]{8,}/g)?.filter((run) => !WORD.test(run)) ?? [];

export const looksLikeKey = (text: string) => keysIn(text).length > 0;

/** Kubernetes has many a field named `key`, but a user who chooses that name means a secret. A webhook's URL is one. */
export const isSecretByOwnName = (name: string, value: string) =>
  isSecret(/^key$|webhook(?:.?url)?$/i.test(name) ? 'secret' : name, value);

/** Whether a header or a script's parameter holds a secret. Their names are the user's own, and may not say so. */
export const isSecretSetting = (name: string, value: string) =>
  isSecretByOwnName(name, value) || (!HARMLESS_END.test(wordsOf(name)) && !/[\s{(]/.test(value) && looksLikeKey(value));

/** The source of a pattern that matches any of these. */
export const anyOf = (...patterns: readonly RegExp[]) => patterns.map(({ source }) => source).join('|');

/** A quick test that spares most texts the searches below. */
const WORTH_A_LOOK = /[=@ \t\n"']|_\w{20}|sk-|nvapi-|eyJ|AKIA|xox/;
/** The `me:abc@` of `http://me:abc@db`. */
export const URL_CREDENTIALS = /(?<=:\/\/)(?:[^\s/:@"']{0,128}:(?!\d+\/)[^\s"',]{1,256}|[^\s/"']{1,512})@/g;
/** Secrets that show by their form: a private key, a vendor's token, a JWT, `Bearer abc`, and curl's `-u me:abc`. */
export const WELL_KNOWN = new RegExp(
  anyOf(
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/,
    /(?<![\w-])(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|nvapi-|xox[abp]-|AKIA)(?=[\w-]{0,40}[A-Z])[\w-]{16,}/,
    /(?<![\w-])eyJ[\w-]{8,}\.[\w.-]{8,}/,
    /(?<=\b(?:Bearer|Basic|Token) )(?=[a-z]{0,40}[\dA-Z_.-])[\w+/.~=-]{6,}/,
    // InfluxDB's password, and the key of many an API.
    /(?<=[?&](?:p|key)=)[^\s"'&{%][^\s"'&]*/,
    /(?<= (?:-u|--user) ["']?[\w.-]{1,64}:)[^\s"']+/,
  ),
  'g',
);

/** A name and what leads to its value: `name=`, `"name": `, `--name `, or the default in `get("name", `. */
const NAMED =
  /(?<![\w.-])(?:(--[\w-]{1,80}) +(?!-)|([\w.-]{1,80})\\?["']?\]?(?:: ?str)? {0,9}[:=](?!=) *)|(?:get|getenv)\(["']([\w.-]{1,80})["'], */g;
const IN_QUOTES = /([bfr]?(\\?"(?:"")?|'(?:'')?))((?:(?!\2)(?:\\.|[^\\\n])){0,8192})/y;
/** After a colon, as in YAML or a header, a value may have spaces. */
const REST_OF_LINE = /[^\s"'$[{][^\n"']*/y;
const UNQUOTED = /[^\s"'$[{][^\s"']*/y;
const IN_QUERY = /[^\s"'&${%][^\s"'&]*/y;

export interface NamedValue {
  readonly name: string;
  readonly value: string;
  readonly start: number;
  /** In quotes or in a URL's query. What is not may be only the next words, as in `token: see the manual`. */
  readonly isDelimited: boolean;
}

/** The values in a text that follow a name, where `isSought` takes both. It is asked of the name alone first. */
export function namedValues(text: string, isSought: (name: string, value: string) => boolean): NamedValue[] {
  const matchAt = (pattern: RegExp, offset: number) => {
    pattern.lastIndex = offset;
    return pattern.exec(text);
  };
  const found: NamedValue[] = [];
  for (let named = matchAt(NAMED, 0); named; named = NAMED.exec(text)) {
    const name = named[1] ?? named[2] ?? named[3] ?? '';
    if (!isSought(name, HIDDEN)) continue;
    const isInQuery = /[?&]/.test(text.charAt(named.index - 1));
    const quoted = isInQuery ? null : matchAt(IN_QUOTES, NAMED.lastIndex);
    const start = NAMED.lastIndex + (quoted?.[1]?.length ?? 0);
    const bare = isInQuery ? IN_QUERY : named[0].endsWith(': ') ? REST_OF_LINE : UNQUOTED;
    const value = quoted?.[3] ?? matchAt(bare, start)?.[0];
    if (value === undefined || !isSought(name, value)) continue;
    found.push({ name, value, start, isDelimited: isInQuery || quoted !== null });
    NAMED.lastIndex = start + value.length;
  }
  return found;
}

/** Is told of each secret that is hidden. */
export type OnSecret = (secret: string) => void;

/** Hides the secrets within a command, URL or settings file. */
export function textWithoutSecrets(written: string, found?: OnSecret): string {
  if (!WORTH_A_LOOK.test(written)) return written;
  for (const [login] of found ? written.matchAll(URL_CREDENTIALS) : [])
    found?.(login.slice(login.indexOf(':') + 1, -1));
  for (const [secret] of found ? written.matchAll(WELL_KNOWN) : []) found?.(secret);
  const text = written.replace(URL_CREDENTIALS, '').replace(WELL_KNOWN, HIDDEN);
  let result = '';
  let copied = 0;
  for (const { value, start } of namedValues(text, isSecret)) {
    result += text.slice(copied, start) + HIDDEN;
    copied = start + value.length;
    found?.(value);
  }
  return result + text.slice(copied);
}
