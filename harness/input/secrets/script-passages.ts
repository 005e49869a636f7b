import { anyOf, HIDDEN, namedValues, URL_CREDENTIALS, WELL_KNOWN } from '../../../platform/secret-text.ts';
import {
  childOf,
  isOperand,
  isString,
  type Part,
  type PythonNode,
  type PythonTree,
  partsOf,
  type Span,
} from './python-tree.ts';
import {
  isQuery,
  isSecretAsField,
  joinTokenTerms,
  looksRandom,
  mayBeSecret,
  type Suspicion,
  suspicionOfName,
} from './script-words.ts';

/** Text in a script that is searched as one piece, though it may be written in several. */
export interface Passage {
  /**
   * A `string` has all that is joined to it, as in `"http://me:" + password + "@db"`. `prose` is a docstring or a block
   * of comments. `broken` is code that does not parse.
   */
  readonly kind: 'string' | 'prose' | 'broken';
  readonly text: string;
  /** `from` and `to` are offsets in the script, and `start` and `end` in `text`. */
  readonly parts: readonly (Part & { readonly start: number; readonly end: number })[];
  readonly node?: PythonNode;
  /** Of a comment: the code before it in its line and statement, such as `TOKEN = load()`. */
  readonly codeBefore?: string;
}

/** Stands for what is filled in: `f"token={x}"` is searched as `token=X-X-X-`, which the patterns take for a value. */
const PLACEHOLDER = 'X-X-X-';
const MAX_CODE_BEFORE = 1000;

function passageOf(source: string, kind: Passage['kind'], spans: readonly Part[], separator = ''): Passage {
  let text = '';
  const parts = spans.map((part) => {
    const start = text.length;
    const own = part.values ? PLACEHOLDER : source.slice(part.from, part.to);
    text += own + separator;
    return { ...part, start, end: start + own.length };
  });
  // In `"a\npwd: b"` the name is `pwd`, and not `npwd`. Two line breaks keep the length.
  const spaced = kind === 'broken' ? text : text.replace(/\\[\\n]/g, (pair) => (pair === '\\n' ? '\n\n' : pair));
  return { kind, text: joinTokenTerms(spaced), parts };
}

export function passagesOf(source: string, tree: PythonTree): Passage[] {
  return [...stringsOf(source, tree), ...commentsOf(source, tree), ...brokenCodeOf(source, tree)];
}

const isJoin = ({ type, children }: PythonNode) =>
  /^(?:ContinuedString|ParenthesizedExpression)$/.test(type) ||
  (type === 'BinaryExpression' && children[1]?.text === '+');

function stringsOf(source: string, { nodes, errors }: PythonTree): Passage[] {
  return nodes.flatMap((node) => {
    if (!(isString(node) || isJoin(node)) || (node.parent && isJoin(node.parent))) return [];
    const parts: Part[][] = [];
    const stack = [node];
    for (let next = stack.pop(); next; next = stack.pop()) {
      if (isJoin(next)) for (const operand of next.children.filter(isOperand).reverse()) stack.push(operand);
      else parts.push(isString(next) ? partsOf(next) : [{ from: next.from, to: next.to, values: [next] }]);
    }
    // A stray quote turns the code after it into a string.
    const isProse = node.parent?.type === 'ExpressionStatement' || (errors.length > 0 && /"""|'''/.test(node.text));
    return { ...passageOf(source, isProse ? 'prose' : 'string', parts.flat()), node };
  });
}

function commentsOf(source: string, { comments }: PythonTree): Passage[] {
  const blocks: { codeBefore: string; spans: Span[] }[] = [];
  for (const comment of comments) {
    const last = blocks.at(-1)?.spans.at(-1);
    if (!last || !/^\r?\n[ \t]*$/.test(source.slice(last.to, comment.from))) {
      const statement = statementOf(comment);
      const before = source.slice(Math.max(0, comment.from - MAX_CODE_BEFORE), comment.from);
      const length = Math.max(comment.from - statement.from, before.length - before.lastIndexOf('\n') - 1);
      blocks.push({ codeBefore: before.slice(Math.max(0, before.length - length)), spans: [] });
    }
    blocks.at(-1)?.spans.push({ from: comment.from + 1, to: comment.to });
  }
  return blocks.map(({ codeBefore, spans }) => ({ ...passageOf(source, 'prose', spans, '\n'), codeBefore }));
}

function statementOf(node: PythonNode): PythonNode {
  let outer = node;
  while (outer.parent && outer.parent.type !== 'Script' && outer.parent.type !== 'Body') outer = outer.parent;
  return outer;
}

/** The parser may have lost its way anywhere between the first error and the last, and a line to either side. */
function brokenCodeOf(source: string, { nodes, errors }: PythonTree): Passage[] {
  const [first, last] = [errors[0], errors.at(-1)];
  if (!first || !last) return [];
  const lineStart = source.lastIndexOf('\n', statementOf(first).from);
  const previousLineStart = source.lastIndexOf('\n', lineStart - 1) + 1;
  const statement = statementOf(last);
  const end = Math.max(last.to, childOf(statement, 'Body')?.from ?? statement.to);
  const nextLineEnd = end + (/.*\s*(?:\\\r?\n|.)*/.exec(source.slice(end))?.[0].length ?? 0);
  // A list or a string that begins in that stretch is taken to its end.
  const cut = nodes.find(
    ({ type, from, to }) => from < nextLineEnd && nextLineEnd < to && /Expression$|String$|List$/.test(type),
  );
  return [passageOf(source, 'broken', [{ from: previousLineStart, to: cut?.to ?? nextLineEnd }])];
}

/** Where a secret is, in a passage or in the script. */
export interface Secret extends Span {
  readonly isInUrl?: boolean;
  /** A guess is hidden where it stands, but is not followed to its source or looked for elsewhere. */
  readonly isGuess?: boolean;
}

const spanOf = ({ 0: found, index }: RegExpExecArray): Span => ({ from: index, to: index + found.length });

/** At least 24 letters and digits, with some of each, such as a key in hex. */
const RANDOM = /(?<![A-Za-z\d])(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z\d]{24}[\w+/=-]*/g;

/** Those that show by their form alone: `hf_…`, a private key, `Bearer abc`, or the login in a URL. */
export function knownFormatsIn({ kind, text }: Passage): Secret[] {
  const secrets: Secret[] = [...text.matchAll(WELL_KNOWN), ...(kind === 'broken' ? [] : text.matchAll(RANDOM))].map(
    spanOf,
  );
  for (const { 0: found, index } of text.matchAll(URL_CREDENTIALS)) {
    const password = index + found.indexOf(':') + 1;
    // The user's name goes too, but is not looked for elsewhere.
    if (password > index) secrets.push({ from: index, to: password - 1, isInUrl: true, isGuess: true });
    secrets.push({ from: password, to: index + found.length - 1, isInUrl: true });
  }
  return secrets;
}

/** The `abc` of `b64encode(b"me:abc")`. `encoded` has the offsets of the strings that go into base64. */
export function basicAuthPasswordIn({ text, parts }: Passage, encoded: ReadonlySet<number>): Secret[] {
  const user = parts.some(({ from }) => encoded.has(from)) && /^[^\s:{]+:(?=.)/.exec(text)?.[0];
  return user ? [{ from: user.length, to: text.length }] : [];
}

/** Such as `password=abc` in a connection string, a header, a command or JSON. */
export function namedValuesIn({ kind, text }: Passage): Secret[] {
  const isPromql = isQuery(text);
  const values = namedValues(text, (name) => suspicionOfName(name) !== undefined);
  return values.flatMap(({ name, value, start, isDelimited }) => {
    const suspicion = suspicionOfName(name) ?? 'doubtful';
    const span = { from: start, to: start + value.length };
    if (isDelimited) return mayBeSecret(value, suspicion) || (!isPromql && isSecretAsField(name, value)) ? span : [];
    // With no quotes, the `b` of `token = b` is a variable in code, and `token_rate:5m` is the name of one metric.
    const isName = kind === 'broken' || isPromql || (suspicion === 'doubtful' && text[start - 1] === ':');
    return !isName && mayBeSecret(value, suspicion) ? { ...span, isGuess: /\s/.test(value) } : [];
  });
}

/** As in `# the password is hunter2`. */
export function randomWordsIn({ text }: Passage): Secret[] {
  return [...text.matchAll(/(?<![\w:/.-])\w+(?![\w:/-])/g)]
    .filter(([word]) => /\d/.test(word) && mayBeSecret(word, 'doubtful'))
    .map((word) => ({ ...spanOf(word), isGuess: true }));
}

/** Text in triple quotes, in single ones, or in escaped ones. `isn't` opens none, and one left open runs to the end. */
const QUOTED = new RegExp(
  anyOf(
    /("""|'{3})((?:\\[\s\S]|[\s\S])*?)(?:\1|$)/,
    /(?:(?<!\w)[bfruBFRU]{0,2}'|["“‘])(?<=(?<quote>.))((?:\\\r\n|\\[\s\S]|.)*?)(?:(?:\k<quote>|[”’])(?!\w)|(?!.))/,
    /\\(?<escaped>["'])(.*?)(?:\\\k<escaped>|(?!.))/,
  ),
  'dg',
);
/** A name that several quoted values may follow, as in `"secrets": [`, `login(` or `user, password = `. */
const NAME_OF_SEVERAL =
  /(?<![\w-])([\w-]{1,80})(?:\(| = |\\?["']?\]? ?[:=]\s{0,80}(?!\[redacted)(?:[[({]|(?<=\n *)\\?["']))/g;
/** The `user` of `config["user"]`, `get("user")` or `{"user": …}`, which only says where a value is. */
const QUOTED_KEY =
  /(?<=(?:[\w\]]\[|\b(?:get|getenv)\()\\?["'])[A-Za-z_-]+\\?["']|(?<=[{,]\s{0,40}\\?["'])[A-Za-z_-]+\\?["']:/y;

/**
 * Comments, broken code and the insides of strings have no syntax tree to say which value belongs to a secret's name, so
 * all that is in quotes near one is hidden. In a comment or broken code, `nearby` says how suspect the names around it
 * are. An ordinary string must itself hold code or JSON, such as `'{"secrets": ["a", "b"]}'`, and is hidden from that name on.
 */
export function quotationsIn({ kind, text }: Passage, nearby: Suspicion | undefined): Secret[] {
  if (!/["'“‘]/.test(text)) return [];
  const named = [...text.matchAll(NAME_OF_SEVERAL)].find(([, name = '']) => suspicionOfName(name));
  const suspicion = kind === 'string' ? !isQuery(text) && named && suspicionOfName(named[1] ?? '') : nearby;
  if (!suspicion) return [];
  const start = kind === 'string' ? (named?.index ?? 0) : 0;
  return [...text.matchAll(QUOTED)].flatMap(({ indices }) => {
    const [from = 0, to = 0] = indices?.[2] ?? indices?.[4] ?? indices?.[6] ?? [];
    const value = text.slice(from, to);
    QUOTED_KEY.lastIndex = from;
    const isKept = QUOTED_KEY.test(text) || from < start || !mayBeSecret(value, suspicion);
    return isKept ? [] : { from, to, isGuess: !looksRandom(value) };
  });
}

/** A shorter secret would be found in too many words. */
const MIN_REPEATED = 4;
/** A longer one is known by its beginning, which keeps the search linear. */
const MAX_COMPARED = 32;

/**
 * Finds known secrets again, as in `print("it is hunter2")`, all in one pass. One that is an ordinary word counts only as
 * a whole word, and not in a key or a query: the password `prometheus` must not break the script.
 */
export function repeatFinder(known: ReadonlySet<string>): (text: string, isKeyOrQuery: boolean) => Secret[] {
  const lengthsByStart = new Map<string, Set<number>>();
  const fullLengths = new Map<string, number>();
  for (const secret of known) {
    if (secret.length < MIN_REPEATED || HIDDEN.includes(secret)) continue;
    const [start, compared] = [secret.slice(0, MIN_REPEATED), secret.slice(0, MAX_COMPARED)];
    lengthsByStart.set(start, (lengthsByStart.get(start) ?? new Set<number>()).add(compared.length));
    fullLengths.set(compared, Math.max(secret.length, fullLengths.get(compared) ?? 0));
  }
  return (text, isKeyOrQuery) => {
    const secrets: Secret[] = [];
    for (let from = 0; from < text.length && lengthsByStart.size > 0; from++) {
      for (const length of lengthsByStart.get(text.slice(from, from + MIN_REPEATED)) ?? []) {
        const found = text.slice(from, from + length);
        const [unmarked, to] = [Math.max(from, secrets.at(-1)?.to ?? 0), from + (fullLengths.get(found) ?? 0)];
        if (to <= unmarked) continue;
        const isWord = !/[A-Za-z\d]/.test(text.charAt(from - 1) + text.charAt(to));
        if (looksRandom(found) || (isWord && !isKeyOrQuery)) secrets.push({ from: unmarked, to, isGuess: true });
      }
    }
    return secrets;
  };
}
