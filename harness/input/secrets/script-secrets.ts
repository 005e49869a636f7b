import { HIDDEN, type OnSecret, WELL_KNOWN } from '../../../platform/secret-text.ts';
import { isCommonWord } from '../../../platform/secrets.ts';
import {
  argumentsOf,
  isComparison,
  lastName,
  PythonBindings,
  receiverOf,
  type Slot,
  slotIn,
} from './python-bindings.ts';
import {
  bodyOf,
  isOperand,
  isString,
  itemsOf,
  type PythonNode,
  type PythonTree,
  parsePython,
  partsOf,
  type Span,
} from './python-tree.ts';
import {
  basicAuthPasswordIn,
  knownFormatsIn,
  namedValuesIn,
  type Passage,
  passagesOf,
  quotationsIn,
  randomWordsIn,
  repeatFinder,
  type Secret,
} from './script-passages.ts';
import {
  highestSuspicion,
  isQuery,
  isSecretAsField,
  looksRandom,
  mayBeSecret,
  type Suspicion,
  suspicionOfText,
} from './script-words.ts';

/** What becomes of a character. Python refuses a URL with brackets in its user or password, so those have their own mark. */
const [SHOWN, IN_TEXT, IN_URL] = [0, 1, 2];
const REPLACEMENTS = ['', HIDDEN, 'redacted'];

/**
 * Hides the secrets in a Python script, and leaves it valid Python with the same line numbers. Each character that is
 * secret is marked, in four steps, and each marked stretch is then replaced.
 *
 *     a = "abc"; token = a.strip()    1. by name: the strings that end up under a secret's name
 *     url = "http://me:abc@db"        2. by form: what looks like a secret within a string or a comment
 *     # the old password was 'abc'    3. by nearness to a secret's name, where there is no syntax to go by
 *     print("log in with abcd")       4. by repetition: whatever the other steps found, wherever else it stands
 */
export function scriptWithoutSecrets(source: string, found?: OnSecret): string {
  // No ConfigMap holds more, so this is no script to be run, and parsing it could take minutes.
  if (source.length > 2 ** 20) return HIDDEN;
  const tree = parsePython(source);
  const passages = passagesOf(source, tree);
  const bindings = new PythonBindings(tree.nodes);
  const marks = new Uint8Array(source.length);
  const known = new Set<string>();
  const hide = ({ from, to, isInUrl, isGuess }: Secret) => {
    for (let index = from; index < to; index++) marks[index] ||= isInUrl ? IN_URL : IN_TEXT;
    const text = source.slice(from, to).trim();
    // `Bearer abc` and `user:abc` give away `abc`.
    const words = text.split(/[\s:]+/).filter(looksRandom);
    if (!isGuess) for (const secret of [text, ...words]) if (mayBeSecret(secret, 'secret')) known.add(secret);
  };
  const flow = new SecretFlow(source, bindings, hide);
  /** Maps offsets in a passage back to the script. Where the secret is filled in, as in `f"token={x}"`, it follows `x`. */
  const hideIn = ({ parts }: Passage, secrets: readonly Secret[]) => {
    let first = 0;
    for (const secret of secrets.toSorted((a, b) => a.from - b.from)) {
      while ((parts[first]?.end ?? Infinity) <= secret.from) first++;
      for (let index = first, part = parts[index]; part && part.start < secret.to; part = parts[++index]) {
        const shift = part.from - part.start;
        const [from, to] = [Math.max(secret.from, part.start) + shift, Math.min(secret.to, part.end) + shift];
        if (!part.values) hide({ ...secret, from, to });
        else if (!secret.isGuess) for (const value of part.values) flow.trace(value, 'secret');
      }
    }
  };

  // 1. By name.
  flow.traceNames();

  // 2. By form. A token that was pasted with no quotes, as in `x = hf_abc…`, parses as a variable.
  for (const { value } of bindings.all)
    if (/^[\w.-]{16,999}$/.test(value.text) && value.text.search(WELL_KNOWN) === 0) hide(value);
  for (const each of passages)
    hideIn(each, [...knownFormatsIn(each), ...namedValuesIn(each), ...basicAuthPasswordIn(each, flow.encoded)]);

  // 3. By nearness. Broken code may take a value from anywhere and give it to anything, so the whole script is near it.
  const inBrokenScript = tree.errors.length > 0 ? suspicionOfText(source) : undefined;
  for (const passage of passages) {
    const { kind, text, codeBefore = '' } = passage;
    // The comment after `TOKEN = "new"` may give the old one, with no name of its own.
    const inProse = kind === 'prose' ? suspicionOfText(`${codeBefore} ${text}`) : undefined;
    if (inProse === 'secret') hideIn(passage, randomWordsIn(passage));
    hideIn(passage, quotationsIn(passage, kind === 'broken' ? inBrokenScript : inProse));
    if (kind === 'broken' && suspicionOfText(text) === 'secret') flow.traceWords(text);
  }
  // Past a triple quote that is never closed, nothing tells which stretches are strings.
  const hasOpenQuote = ['"""', "'''"].some((quote) => source.split(quote).length % 2 === 0);
  if (inBrokenScript && hasOpenQuote) hide({ from: source.search(/"{3}|'{3}/) + 3, to: source.length, isGuess: true });

  // 4. By repetition.
  const repeatsIn = repeatFinder(known);
  for (const passage of passages.filter(({ kind }) => kind !== 'broken')) {
    const isKeyOrQuery = (passage.node && bindings.keys.has(passage.node)) || isQuery(passage.text);
    hideIn(passage, repeatsIn(passage.text, isKeyOrQuery));
  }

  markWholeEscapes(tree, marks);
  for (const secret of known) if (!isCommonWord(secret) && looksRandom(secret)) found?.(secret);
  return replaceMarked(source, marks);
}

const ESCAPE = /\\(?:x..|u.{4}|U.{8}|N\{[\w -]*\}|\r\n|[\s\S])|\{\{|\}\}/g;
const RAW_ESCAPE = /\\(?:\r\n|[^{}])|\{\{|\}\}/g;

/** To hide only the backslash of `\"`, or one brace of `{{`, would break the string. */
function markWholeEscapes({ nodes }: PythonTree, marks: Uint8Array): void {
  for (const string of nodes.filter(isString)) {
    const { from, text } = bodyOf(string);
    for (const { 0: found, index } of text.matchAll(/^\w?r/i.test(string.text) ? RAW_ESCAPE : ESCAPE)) {
      const covered = marks.subarray(from + index, from + index + found.length);
      covered.fill(Math.max(...covered));
    }
  }
}

/** A hidden stretch keeps its line breaks, so that a traceback still names the right line. */
function replaceMarked(source: string, marks: Uint8Array): string {
  let result = '';
  for (let from = 0, to = 0; from < source.length; from = to) {
    while (to < source.length && (marks[to] === SHOWN) === (marks[from] === SHOWN)) to++;
    const text = source.slice(from, to);
    result +=
      marks[from] === SHOWN
        ? text
        : REPLACEMENTS[marks[from] ?? IN_TEXT] + (text.match(/\\?(?:\r\n?|\n)/g) ?? []).join('');
  }
  return result;
}

/**
 * Why a value is followed. Beside the suspicion of its name:
 * - `returned`: it is secret, and came out of a function. With `token = setting("a")`, what `setting` returns is followed,
 *   but not its parameters, or the `"b"` of `window = setting("b")` would be hidden too.
 * - `encoded`: it goes into base64, and is secret only if it reads `user:password`.
 */
type Trace = Suspicion | 'returned' | 'encoded';

/** Follows values back to the strings that they are made of, and hides those: from `token = b` to `b = a.strip()` to `a = "abc"`. */
class SecretFlow {
  /** The offsets of the pieces of strings that are `encoded`. */
  readonly encoded = new Set<number>();
  private readonly seen = new Map<Trace, Set<PythonNode | Slot>>();

  constructor(
    private readonly source: string,
    private readonly bindings: PythonBindings,
    private readonly hide: (span: Span) => void,
  ) {}

  /** Starts from every value that has a suspect name. */
  traceNames(): void {
    for (const { names, value } of this.bindings.all) {
      const suspicion = highestSuspicion(names);
      if (names.some((name) => /b64encode$|^encodebytes$/.test(name))) this.trace(value, 'encoded');
      if (!suspicion) continue;
      const [name = ''] = names;
      // In `auth=("me", "abc")`, the first is only a user's name.
      const [user, password, more] = /auth$/i.test(name) && value.type === 'TupleExpression' ? itemsOf(value) : [];
      if (value.type === 'String' && isSecretAsField(name, bodyOf(value).text)) this.hide(bodyOf(value));
      else if (value.type === 'Number' && /passw|pwd|pin$/i.test(name) && value.text.length > 3) this.hide(value);
      else if (user && password && !more) {
        this.trace(user.value, 'doubtful');
        this.trace(password.value, suspicion);
      } else this.trace(value, suspicion);
    }
  }

  /** For code that does not parse: any word in it may be a global variable or a field that holds the secret. */
  traceWords(code: string): void {
    for (const word of new Set(code.match(/\w+/g)))
      for (const slot of [word, slotIn(undefined, word)]) this.trace(slot, 'secret');
  }

  trace(start: PythonNode | Slot, how: Trace): void {
    const queue: [PythonNode | Slot, Trace][] = [[start, how]];
    for (const [next, trace] of queue) {
      const seen = this.seen.get(trace) ?? new Set();
      if (seen.has(next)) continue;
      this.seen.set(trace, seen.add(next));
      if (typeof next !== 'string') for (const source of this.sourcesOf(next, trace)) queue.push([source, trace]);
      // Following a doubtful name out of its statement would reach most of an analyzer.
      else if (trace !== 'doubtful') {
        for (const value of this.bindings.valuesIn(next))
          queue.push([value, trace === 'secret' && next.endsWith('()') ? 'returned' : trace]);
      }
    }
  }

  /** The expressions and slots that a value comes from. */
  private sourcesOf(node: PythonNode, trace: Trace): readonly (PythonNode | Slot)[] {
    const { bindings } = this;
    const operands = node.children.filter(isOperand);
    if (isString(node)) {
      return partsOf(node).flatMap((part) => {
        const text = this.source.slice(part.from, part.to);
        if (trace === 'encoded') this.encoded.add(part.from);
        else if (!part.values && mayBeSecret(text, trace === 'doubtful' ? trace : 'secret')) this.hide(part);
        return part.values ?? [];
      });
    }
    switch (node.type) {
      case 'VariableName':
        return bindings.slotsOf(node, trace === 'secret');
      case 'ConditionalExpression':
        // Of `a if test else b`, the test is no part of the value.
        return operands.filter((_, index) => index !== 1);
      case 'BinaryExpression':
        return isComparison(node) ? [] : operands;
      case 'DictionaryExpression':
        return itemsOf(node).map(({ key, value }) => {
          // A table of tokens may have them as its keys.
          if (key?.type === 'String' && !/^[A-Za-z_-]*$/.test(bodyOf(key).text)) this.trace(key, 'doubtful');
          return value;
        });
      case 'MemberExpression': {
        // `token = config["a"]` makes the field `a` secret, and not all of `config`.
        const [field, object] = [bindings.fieldOf(node), operands.slice(0, 1)];
        if (field === undefined) return object;
        return [field, ...object.flatMap((call) => (call.type === 'CallExpression' ? this.passedTo(call) : []))];
      }
      case 'CallExpression': {
        const [field, receiver, name] = [bindings.fieldOf(node), receiverOf(node), lastName(node)];
        // A variable may hold a lambda.
        const callee = receiver ? [receiver] : operands.slice(0, 1);
        return [...(field === undefined ? callee : [field]), `${name}()`, ...this.passedTo(node)];
      }
      default:
        return operands;
    }
  }

  private passedTo(call: PythonNode): PythonNode[] {
    return argumentsOf(call).flatMap(({ value }) => (this.bindings.keys.has(value) ? [] : value));
  }
}
