import { HIDDEN, type OnSecret, WELL_KNOWN } from '../../../platform/secret-text.ts';
import { isCommonWord } from '../../../platform/secrets.ts';
import { PythonBindings } from './python-bindings.ts';
import { bodyOf, isString, type PythonTree, parsePython } from './python-tree.ts';
import { type Find, loginIn, namedIn, oddWordsIn, quotedIn, repeatFinder, shapesIn } from './script-finds.ts';
import { SecretFlow } from './script-flow.ts';
import { type Passage, passagesOf } from './script-passages.ts';
import { isOdd, isQuery, mayBeSecret, mentionIn } from './script-words.ts';

/** What becomes of a character. Python refuses a URL with brackets in its user or password. */
const [SHOWN, IN_TEXT, IN_URL] = [0, 1, 2];
const MARKS = ['', HIDDEN, 'redacted'];
/** Hiding half of one of these would break the string. */
const ESCAPE = /\\(?:x..|u.{4}|U.{8}|N\{[\w -]*\}|\r\n|[\s\S])|\{\{|\}\}/g;
const RAW_ESCAPE = /\\(?:\r\n|[^{}])|\{\{|\}\}/g;

/** Hides every string that reaches a secret's name, and the same text elsewhere. Syntax and line numbers stay. */
export function scriptWithoutSecrets(source: string, found?: OnSecret): string {
  // No ConfigMap holds more, so this is no script to be run, and parsing it could take minutes.
  if (source.length > 2 ** 20) return HIDDEN;
  const tree = parsePython(source);
  const passages = passagesOf(source, tree);
  const marks = new Uint8Array(source.length);
  const secrets = new Set<string>();
  const hide = ({ from, to, isInUrl, isGuess }: Find) => {
    for (let index = from; index < to; index++) marks[index] ||= isInUrl ? IN_URL : IN_TEXT;
    const text = source.slice(from, to).trim();
    // `Bearer abc` and `user:abc` give away `abc`.
    const words = text.split(/[\s:]+/).filter(isOdd);
    if (!isGuess) for (const secret of [text, ...words]) if (mayBeSecret(secret, 'secret')) secrets.add(secret);
  };
  const bindings = new PythonBindings(tree.nodes);
  const flow = new SecretFlow(source, bindings, hide);
  const hideIn = ({ parts }: Passage, finds: readonly Find[]) => {
    let first = 0;
    for (const find of finds.toSorted((a, b) => a.from - b.from)) {
      while ((parts[first]?.end ?? Number.POSITIVE_INFINITY) <= find.from) first++;
      for (let index = first, part = parts[index]; part && part.start < find.to; part = parts[++index]) {
        const shift = part.from - part.start;
        const [from, to] = [Math.max(find.from, part.start) + shift, Math.min(find.to, part.end) + shift];
        if (!part.values) hide({ ...find, from, to });
        else if (!find.isGuess) for (const value of part.values) flow.trace(value, 'secret');
      }
    }
  };

  flow.traceNames();
  // A token that was pasted with no quotes reads as a variable.
  for (const { value } of bindings.all)
    if (/^[\w.-]{16,999}$/.test(value.text) && value.text.search(WELL_KNOWN) === 0) hide(value);
  for (const passage of passages)
    hideIn(passage, [...shapesIn(passage), ...namedIn(passage), ...loginIn(passage, flow.encoded)]);
  const mention = tree.errors.length > 0 ? mentionIn(source) : undefined;
  for (const passage of passages) {
    // The comment after `TOKEN = "new"` may give the old one, with no name of its own.
    const near = passage.kind === 'prose' ? mentionIn(`${passage.lead ?? ''} ${passage.text}`) : undefined;
    if (near === 'secret') hideIn(passage, oddWordsIn(passage));
    // A value may go anywhere from code that cannot be read, and may come to it from anywhere.
    hideIn(passage, quotedIn(passage, passage.kind === 'broken' ? mention : near));
    if (passage.kind === 'broken' && mentionIn(passage.text) === 'secret') flow.traceWords(passage.text);
  }
  // Past a triple quote that is never closed, nothing tells which stretches are strings.
  const isInsideOut = ['"""', "'''"].some((quote) => source.split(quote).length % 2 === 0);
  if (mention && isInsideOut) hide({ from: source.search(/"{3}|'{3}/) + 3, to: source.length, isGuess: true });
  const repeatsIn = repeatFinder(secrets);
  for (const passage of passages.filter(({ kind }) => kind !== 'broken')) {
    // A password such as `password` or `prometheus` must not take the script's keys and queries with it.
    const isNeeded = (passage.node && bindings.keys.has(passage.node)) || isQuery(passage.text);
    hideIn(passage, repeatsIn(passage.text, isNeeded));
  }
  coverEscapes(tree, marks);
  for (const secret of secrets) if (!isCommonWord(secret) && isOdd(secret)) found?.(secret);
  return rewritten(source, marks);
}

function coverEscapes({ nodes }: PythonTree, marks: Uint8Array): void {
  for (const string of nodes.filter(isString)) {
    const { from, text } = bodyOf(string);
    for (const { 0: found, index } of text.matchAll(/^\w?r/i.test(string.text) ? RAW_ESCAPE : ESCAPE)) {
      const covered = marks.subarray(from + index, from + index + found.length);
      covered.fill(Math.max(...covered));
    }
  }
}

function rewritten(source: string, marks: Uint8Array): string {
  let result = '';
  for (let from = 0, to = 0; from < source.length; from = to) {
    while (to < source.length && (marks[to] === SHOWN) === (marks[from] === SHOWN)) to++;
    const text = source.slice(from, to);
    result +=
      marks[from] === SHOWN ? text : MARKS[marks[from] ?? IN_TEXT] + (text.match(/\\?(?:\r\n?|\n)/g) ?? []).join('');
  }
  return result;
}
