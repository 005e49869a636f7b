import { HARMLESS_END, HIDDEN, isSecret, wordsOf } from '../../../platform/secret-text.ts';

/** A doubtful name, such as `key` or `token_rate`, has a secret's word in it but mostly holds something else. */
export type Sense = 'secret' | 'doubtful';

const anyWord = (words: string) => new RegExp(`(?:^|_)(?:${words})\\d*(?:_|$)`);

/** What scripts call a secret, beyond what fields do. */
const SECRET_WORD = anyWord(
  'pass|pwd?s?|pswd?|passcode|pin|salt|jwt|psk|otp|creds?|o?auth|authorization|bearer|cookies?|login|webhook|tok|' +
    '(?:access|priv|private|app|license)?keys?|tokens|(?:api|auth|access)tokens|(?:basic|digest|proxy)auth|' +
    '(?:db|my|admin|root|user|prom|influx)(?:pass|pwd?)|session_?id',
);
const SURELY_SECRET = /pass(?:word|wd|phrase)|secret|cred|auth|bearer|(?:^|_)(?:api|access|private|refresh|hf)/;
const MEASURED = 'first|per|inter|next|prompt|output|input|generation|generated|max|min|num|total|avg|mean';
const MEASURE =
  'rates?|counts?|gaps?|time|times|throughput|budget|limit|cost|usage|load|weights?|window|kind|p\\d+|' +
  'stats|speed|score|share|pressure|ratio|factor|length|size|capacity|threshold|delay|interval|backlog|per|series';
const OF_TEXT = anyWord(`tokens|(?:${MEASURED})_token|token_(?:${MEASURE}|total|sum|bucket|metrics|queries)`);
const OF_TABLE = anyWord(
  '^keys?|(?:topology|label|map|script|cache|metric|sort|state|dict|row|group|pod|pool|route|member|series|by)_keys?|' +
    '(?:first|second)_pass|pass_(?:rate|count)',
);
const ABOUT_A_SECRET = /_(?:env|var|field|param|method|scheme|timeout|ttl|expiry|required)$/;

export function senseOf(name: string): Sense | undefined {
  // curl's, which takes `user:password`.
  if (name === '-u' || name === '--user') return 'secret';
  const words = wordsOf(name);
  if (HARMLESS_END.test(words) || !(isSecret(name, HIDDEN) || SECRET_WORD.test(words))) return undefined;
  if (ABOUT_A_SECRET.test(words)) return 'doubtful';
  if (name === 'KEY' || SURELY_SECRET.test(words)) return 'secret';
  return OF_TEXT.test(words) || OF_TABLE.test(words) ? 'doubtful' : 'secret';
}

export function strongest(names: readonly string[]): Sense | undefined {
  const senses = names.map(senseOf);
  return senses.includes('secret') ? 'secret' : senses.find((sense) => sense !== undefined);
}

const TOKEN_OF_TEXT = new RegExp(`\\b(${MEASURED}) (?=token)`, 'gi');

/** Makes one name of `first token`, so that it is not taken for `token`. The length stays. */
export const withTermsJoined = (text: string) => text.replace(TOKEN_OF_TEXT, '$1_');

/** The strongest name in free text. `pass` is a verb or a keyword there, unless it is given a value. */
export function mentionIn(text: string): Sense | undefined {
  if (/b64encode\(\w?["']/.test(text)) return 'secret';
  return strongest([...new Set(withTermsJoined(text).match(/\b(?!pass\b(?!["']? *[:=]))\w[\w-]{0,80}/g))]);
}

const QUERY_START =
  /^[\s(\d.*/+-]{0,80}(?:(?:vllm|sglang):[a-z]|DCGM_FI_|(?:sum|avg|min|max|count|i?rate|increase|histogram_quantile|\w{1,20}_over_time) ?(?:\(|by\b|without\b))/;
const METRIC = /^[a-z][a-z\d_:]*_(?:total|seconds|bucket|sum|count)\b|^[a-z][a-z\d_:]*\{\w+[=!]/;

export const isQuery = (text: string) => QUERY_START.test(text) && /[_[{]/.test(text);

/** What code puts around a secret: separators, schemes, encodings, and the names of headers. */
const GLUE = new RegExp(
  `^(?:${[
    /(?:\\[nrt]|[^\p{L}\p{N}]){0,3}|\s*|(?:%s|\{\d?\})(?:\W(?:%s|\{\d?\}))?/u,
    /(?:[Bb]earer|[Bb]asic|Token|Digest|ApiKey) ?(?:%s|\{\w*\})?|Authorization|X(?:-[A-Z][A-Za-z]+)+/,
    /[Tt]rue|[Ff]alse|[Nn]one|[01]|(?:utf|UTF)-?8|ascii|latin-?1|base64|sha\d+|HS\d+|application\/json|\[?redacted\]?/,
  ]
    .map(({ source }) => source)
    .join('|')})$`,
  'u',
);
const PLAIN = /^(?:[a-z]+|[a-z][a-z\d]*(?:[_:.][a-z\d]+)+|[A-Z]+(?:_[A-Z]+)+|[\d.]+|\/[a-z].*|https?:\/\/.*)$/;

/** Whether a text is unlike any word, name, number, path or query. */
export const isOdd = (text: string) => /^\S{6,}$/.test(text) && !PLAIN.test(text) && !METRIC.test(text);

/** Whether a text may be a secret, or part of one, when it reaches a name of this sense. */
export const mayBeSecret = (text: string, sense: Sense) =>
  !GLUE.test(text) && !isQuery(text) && (sense === 'secret' || isOdd(text));

/** Whether `name = "text"` is a secret as it would be in a field. Then even a plain word or a separator is one. */
export function isSecretAsField(name: string, text: string): boolean {
  if (!isSecret(name, text) || isQuery(text)) return false;
  if (senseOf(name) === 'doubtful') return !METRIC.test(text) && !/^[A-Z]+(?:_[A-Z]+)+$|^[a-z_]+_tokens?$/.test(text);
  return !/\{\w*\}|%s| $/.test(text);
}
