import { HIDDEN, namedValues, URL_CREDENTIALS, WELL_KNOWN } from '../../../platform/secret-text.ts';
import type { Span } from './python-tree.ts';
import type { Passage } from './script-passages.ts';
import { isOdd, isQuery, isSecretAsField, mayBeSecret, type Sense, senseOf } from './script-words.ts';

/** A shorter secret would be found in too many words. */
const MIN_REPEATED = 4;
/** A longer one is known by its beginning, which keeps the search linear. */
const MAX_COMPARED = 32;

const RANDOM = /(?<![A-Za-z\d])(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z\d]{24}[\w+/=-]*/g;
/** An apostrophe neither opens nor closes a quotation, and one that is never closed runs to the end. */
const QUOTED = new RegExp(
  [
    /("""|'{3})((?:\\[\s\S]|[\s\S])*?)(?:\1|$)/,
    /(?:(?<!\w)[bfruBFRU]{0,2}'|["“‘])(?<=(?<quote>.))((?:\\\r\n|\\[\s\S]|.)*?)(?:(?:\k<quote>|[”’])(?!\w)|(?!.))/,
    /\\(?<escaped>["'])(.*?)(?:\\\k<escaped>|(?!.))/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'dg',
);
/** A working string counts only from a name that more than one quotation may follow: `"keys": [`, or code. */
const OPENING = /(?<![\w-])([\w-]{1,80})(?:\(| = |\\?["']?\]? ?[:=]\s{0,80}(?!\[redacted)(?:[[({]|(?<=\n *)\\?["']))/g;
const QUOTED_KEY =
  /(?<=(?:[\w\]]\[|\b(?:get|getenv)\()\\?["'])[A-Za-z_-]+\\?["']|(?<=[{,]\s{0,40}\\?["'])[A-Za-z_-]+\\?["']:/y;

/** A secret in the text of a passage. */
export interface Find extends Span {
  readonly isInUrl?: boolean;
  /** A guess is hidden where it stands, but is not followed or looked for elsewhere. */
  readonly isGuess?: boolean;
}

export function shapesIn({ kind, text }: Passage): Find[] {
  const finds: Find[] = [...text.matchAll(WELL_KNOWN), ...(kind === 'broken' ? [] : text.matchAll(RANDOM))].map(
    ({ 0: found, index }) => ({ from: index, to: index + found.length }),
  );
  for (const { 0: found, index } of text.matchAll(URL_CREDENTIALS)) {
    const password = index + found.indexOf(':') + 1;
    if (password > index) finds.push({ from: index, to: password - 1, isInUrl: true, isGuess: true });
    finds.push({ from: password, to: index + found.length - 1, isInUrl: true });
  }
  return finds;
}

export function loginIn({ text, parts }: Passage, encoded: ReadonlySet<number>): Find[] {
  const user = parts.some(({ from }) => encoded.has(from)) && /^[^\s:{]+:(?=.)/.exec(text)?.[0];
  return user ? [{ from: user.length, to: text.length }] : [];
}

/** Such as `password=abc` in a connection string, a header, a command or JSON. */
export function namedIn({ kind, text }: Passage): Find[] {
  // In code, a bare word is a variable. In a query, `token:rate5m` is one name.
  const takesBare = kind !== 'broken' && !isQuery(text);
  return namedValues(text, (name) => senseOf(name) !== undefined).flatMap(({ name, value, start, isMarked }) => {
    const sense = senseOf(name) ?? 'doubtful';
    const isSecret = isMarked
      ? mayBeSecret(value, sense) || (!isQuery(text) && isSecretAsField(name, value))
      : takesBare && mayBeSecret(value, sense) && (sense === 'secret' || text[start - 1] !== ':');
    return isSecret ? { from: start, to: start + value.length, isGuess: !isMarked && /\s/.test(value) } : [];
  });
}

/** As in `# the password is hunter2`. */
export function oddWordsIn({ text }: Passage): Find[] {
  return [...text.matchAll(/(?<![\w:/.-])\w+(?![\w:/-])/g)]
    .filter(([word]) => /\d/.test(word) && mayBeSecret(word, 'doubtful'))
    .map(({ 0: word, index }) => ({ from: index, to: index + word.length, isGuess: true }));
}

/** Where no grammar tells what belongs to a secret's name, all that is in quotes near one goes. */
export function quotedIn({ kind, text }: Passage, mention: Sense | undefined): Find[] {
  if (!/["'“‘]/.test(text)) return [];
  const opening = [...text.matchAll(OPENING)].find(([, name = '']) => senseOf(name));
  const isFree = kind === 'prose' || kind === 'broken';
  const sense = isFree ? mention : !isQuery(text) && opening && senseOf(opening[1] ?? '');
  if (!sense) return [];
  return [...text.matchAll(QUOTED)].flatMap(({ indices }) => {
    const [from = 0, to = 0] = indices?.[2] ?? indices?.[4] ?? indices?.[6] ?? [];
    const value = text.slice(from, to);
    QUOTED_KEY.lastIndex = from;
    const isKept = QUOTED_KEY.test(text) || (!isFree && from < (opening?.index ?? 0)) || !mayBeSecret(value, sense);
    return isKept ? [] : { from, to, isGuess: !isOdd(value) };
  });
}

/** Looks for all the secrets in one pass, by how they begin. */
export function repeatFinder(secrets: ReadonlySet<string>): (text: string, isNeeded: boolean) => Find[] {
  const lengths = new Map<string, Set<number>>();
  const fullLengths = new Map<string, number>();
  for (const secret of secrets) {
    if (secret.length < MIN_REPEATED || HIDDEN.includes(secret)) continue;
    const [start, compared] = [secret.slice(0, MIN_REPEATED), secret.slice(0, MAX_COMPARED)];
    lengths.set(start, (lengths.get(start) ?? new Set<number>()).add(compared.length));
    fullLengths.set(compared, Math.max(secret.length, fullLengths.get(compared) ?? 0));
  }
  return (text, isNeeded) => {
    const finds: Find[] = [];
    for (let from = 0; from < text.length && lengths.size > 0; from++) {
      for (const length of lengths.get(text.slice(from, from + MIN_REPEATED)) ?? []) {
        const found = text.slice(from, from + length);
        const [fresh, to] = [Math.max(from, finds.at(-1)?.to ?? 0), from + (fullLengths.get(found) ?? 0)];
        if (to <= fresh) continue;
        const isWord = !/[A-Za-z\d]/.test(text.charAt(from - 1) + text.charAt(to));
        if (isOdd(found) || (isWord && !isNeeded)) finds.push({ from: fresh, to, isGuess: true });
      }
    }
    return finds;
  };
}
