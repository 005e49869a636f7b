import { anyOf, HARMLESS_END, HIDDEN, isSecret, wordsOf } from '../../../platform/secret-text.ts';

/**
 * What a name says of its value. Any text under `password` is `secret`. `key` and `token_rate` are `doubtful`: they
 * mostly hold something else, so `key = "instance"` stays, and only the likes of `key = "x7Rq2pLw"` are hidden.
 */
export type Suspicion = 'secret' | 'doubtful';

/** For a name as `wordsOf` gives it: `anyWord('pin')` matches `card_pin2`, and not `mapping`. */
const anyWord = (words: string) => new RegExp(`(?:^|_)(?:${words})\\d*(?:_|$)`);

/** Names that scripts give a secret, beyond those that `isSecret` knows from manifests. */
const SECRET_WORD = anyWord(
  'pass|pwd?s?|pswd?|passcode|pin|salt|jwt|psk|otp|creds?|o?auth|authorization|bearer|cookies?|login|webhook|tok|' +
    '(?:access|priv|private|app|license)?keys?|tokens|(?:api|auth|access)tokens|(?:basic|digest|proxy)auth|' +
    '(?:db|my|admin|root|user|prom|influx)(?:pass|pwd?)|session_?id',
);
/** These outweigh the doubts below: `access_tokens` is secret, though `tokens` is doubtful. */
const SURELY_SECRET = /pass(?:word|wd|phrase)|secret|cred|auth|bearer|(?:^|_)(?:api|access|private|refresh|hf)/;
const MEASURED = 'first|per|inter|next|prompt|output|input|generation|generated|max|min|num|total|avg|mean';
const MEASURE =
  'rates?|counts?|gaps?|time|times|throughput|budget|limit|cost|usage|load|weights?|window|kind|p\\d+|' +
  'stats|speed|score|share|pressure|ratio|factor|length|size|capacity|threshold|delay|interval|backlog|per|series';
/** Such as `prompt_tokens`, `first_token` or `token_rate`. */
const LANGUAGE_MODEL_TOKEN = anyWord(
  `tokens|(?:${MEASURED})_token|token_(?:${MEASURE}|total|sum|bucket|metrics|queries)`,
);
/** Such as `key` or `pod_key`, and the `pass` of an algorithm. */
const LOOKUP_KEY = anyWord(
  '^keys?|(?:topology|label|map|script|cache|metric|sort|state|dict|row|group|pod|pool|route|member|series|by)_keys?|' +
    '(?:first|second)_pass|pass_(?:rate|count)',
);
/** `PASSWORD_ENV` holds the name of a variable, and `token_ttl` a time. */
const ABOUT_A_SECRET = /_(?:env|var|field|param|method|scheme|timeout|ttl|expiry|required)$/;

export function suspicionOfName(name: string): Suspicion | undefined {
  // curl's, which takes `user:password`.
  if (name === '-u' || name === '--user') return 'secret';
  const words = wordsOf(name);
  if (HARMLESS_END.test(words) || !(isSecret(name, HIDDEN) || SECRET_WORD.test(words))) return undefined;
  if (ABOUT_A_SECRET.test(words)) return 'doubtful';
  if (name === 'KEY' || SURELY_SECRET.test(words)) return 'secret';
  return LANGUAGE_MODEL_TOKEN.test(words) || LOOKUP_KEY.test(words) ? 'doubtful' : 'secret';
}

export function highestSuspicion(names: readonly string[]): Suspicion | undefined {
  const suspicions = names.map(suspicionOfName);
  return suspicions.includes('secret') ? 'secret' : suspicions.find(Boolean);
}

const TOKEN_OF_TEXT = new RegExp(`\\b(${MEASURED}) (?=token)`, 'gi');

/** `time to first token` becomes `time to first_token`, which no longer mentions a `token`. Offsets stay as they are. */
export const joinTokenTerms = (text: string) => text.replace(TOKEN_OF_TEXT, '$1_');

/** Of the most suspect word in a comment or in code. `pass` counts only with a value, as in `pass = ` or `"pass":`. */
export function suspicionOfText(text: string): Suspicion | undefined {
  if (/b64encode\(\w?["']/.test(text)) return 'secret';
  return highestSuspicion([...new Set(joinTokenTerms(text).match(/\b(?!pass\b(?!["']? *[:=]))\w[\w-]{0,80}/g))]);
}

const QUERY_START =
  /^[\s(\d.*/+-]{0,80}(?:(?:vllm|sglang):[a-z]|DCGM_FI_|(?:sum|avg|min|max|count|i?rate|increase|histogram_quantile|\w{1,20}_over_time) ?(?:\(|by\b|without\b))/;
const METRIC = /^[a-z][a-z\d_:]*_(?:total|seconds|bucket|sum|count)\b|^[a-z][a-z\d_:]*\{\w+[=!]/;

/** Whether it is PromQL, such as `rate(vllm:prompt_tokens_total[1m])`, which a script needs whole. */
export const isQuery = (text: string) => QUERY_START.test(text) && /[_[{]/.test(text);

/** What code puts around a secret: separators, schemes, encodings, and the names of headers. */
const BOILERPLATE = new RegExp(
  `^(?:${anyOf(
    /(?:\\[nrt]|[^\p{L}\p{N}]){0,3}|\s*|(?:%s|\{\d?\})(?:\W(?:%s|\{\d?\}))?/u,
    /(?:[Bb]earer|[Bb]asic|Token|Digest|ApiKey) ?(?:%s|\{\w*\})?|Authorization|X(?:-[A-Z][A-Za-z]+)+/,
    /[Tt]rue|[Ff]alse|[Nn]one|[01]|(?:utf|UTF)-?8|ascii|latin-?1|base64|sha\d+|HS\d+|application\/json|\[?redacted\]?/,
  )})$`,
  'u',
);
const ORDINARY = /^(?:[a-z]+|[a-z][a-z\d]*(?:[_:.][a-z\d]+)+|[A-Z]+(?:_[A-Z]+)+|[\d.]+|\/[a-z].*|https?:\/\/.*)$/;

/** True of `x7Rq2pLw` and `Hunter2`, and false of any word, name, number, path or metric, such as `pod_name`. */
export const looksRandom = (text: string) => /^\S{6,}$/.test(text) && !ORDINARY.test(text) && !METRIC.test(text);

/** Whether to hide a text that ends up under a suspect name. Of `token = "Bearer " + "abc"`, only `abc` is hidden. */
export const mayBeSecret = (text: string, suspicion: Suspicion) =>
  !BOILERPLATE.test(text) && !isQuery(text) && (suspicion === 'secret' || looksRandom(text));

/**
 * Whether `name = "text"` would be a secret in a manifest too. Then the text is hidden even if it looks like boilerplate,
 * as in `password = "true"`, unless it is a template such as `"Bearer %s"`.
 */
export function isSecretAsField(name: string, text: string): boolean {
  if (!isSecret(name, text) || isQuery(text)) return false;
  if (suspicionOfName(name) === 'doubtful')
    return !METRIC.test(text) && !/^[A-Z]+(?:_[A-Z]+)+$|^[a-z_]+_tokens?$/.test(text);
  return !/\{\w*\}|%s| $/.test(text);
}
