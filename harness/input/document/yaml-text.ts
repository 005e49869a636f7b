import { Composer, type CST, type Document, Lexer, LineCounter, Parser, type YAMLError } from 'yaml';
import { refusal, refuseAny } from '../../../platform/problems.ts';
import { LIMITS } from '../../model/limits.ts';
import { describePath, Field, type KeyPath, type Part } from './field.ts';
import type { Findings, Place } from './findings.ts';
import { type Tree, TreeBuilder, TreeError, type TreeHooks } from './yaml-tree.ts';

/** The parser also stacks the document, and the value that it is reading. */
const DEEPEST_STACK = LIMITS.depth + 2;

/** The library takes hundreds of bytes for each token, so the limits are kept while it reads. Throws `TreeError`. */
function parseWithinLimits(text: string, lineCounter: LineCounter): Document.Parsed[] {
  const composer = new Composer({ uniqueKeys: false, resolveKnownTags: false, schema: 'core' });
  const { stackTraceLimit } = Error;
  // It makes an Error of each stray token, and their stacks would fill the heap.
  Error.stackTraceLimit = 0;
  try {
    return [...composer.compose(tokensOf(text, lineCounter))];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function* tokensOf(text: string, lineCounter: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lineCounter.addNewLine);
  const pastLimit = (message: string) => new TreeError(parser.offset, message);
  let [tokens, documents] = [0, 0];
  lineCounter.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    if (++tokens > LIMITS.yamlTokens) {
      throw pastLimit(`is too long: it passes the limit of ${LIMITS.yamlTokens} YAML tokens here`);
    }
    for (const token of parser.next(lexeme)) {
      if (token.type === 'document' && ++documents >= LIMITS.documents) {
        throw pastLimit(`reaches the limit of ${LIMITS.documents} YAML documents here`);
      }
      yield token;
    }
    if (parser.stack.length > DEEPEST_STACK) throw pastLimit(`is nested more than ${LIMITS.depth} deep`);
  }
  yield* parser.end();
}

const SYNTAX_HINTS: Partial<Record<YAMLError['code'], string>> = {
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and put text that holds ": " in quotes',
  TAG_RESOLVE_FAILED: 'unknown tag; put text that starts with ! in quotes',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  BAD_DQ_ESCAPE: 'in double quotes a backslash starts an escape; use single quotes, or / in a path',
};

/** What pasting from a web page or a chat leaves behind. */
function pasteHint(text: string): string {
  if (/^```/m.test(text)) return '; remove the ``` lines of Markdown';
  return /(:|^ *-?)\u00a0/m.test(text) ? '; the file has no-break spaces, so retype them as spaces' : '';
}

/** After a syntax error the parser is guessing, so only a document's first is worth showing. */
function syntaxErrorsOf(documents: readonly Document[]): { offset: number; cause: string }[] {
  return documents.flatMap(({ errors, warnings }) => {
    const first = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (!first) return [];
    // After a colon the library quotes the text, which may be a password.
    const message = first.message.replace(/(?<=\w): .*/s, '').replace(/^[A-Z]/, (letter) => letter.toLowerCase());
    const cause = SYNTAX_HINTS[first.code] ?? message;
    return { offset: first.pos[0], cause };
  });
}

/** A missing value stands where the nearest thing around it does. A path may go on into a text, to a flag in a script. */
function offsetAt(root: Tree, path: KeyPath, part: Part, text: string): number {
  let tree = root;
  for (const key of path) {
    const child = tree.children?.get(key);
    const within = tree.endOffset === undefined ? -1 : text.slice(tree.offset, tree.endOffset).lastIndexOf(String(key));
    if (within >= 0) return tree.offset + within;
    if (!child) return tree.keyOffset ?? tree.offset;
    tree = child;
  }
  return part === 'key' || tree.children ? (tree.keyOffset ?? tree.offset) : tree.offset;
}

/**
 * The documents of a YAML or JSON text, without the empty ones. Throws `InputError` when the text cannot be read.
 * `onText` may change each piece of text.
 */
export function readDocuments(
  text: string,
  file: string,
  findings: Findings,
  onText: TreeHooks['text'] = (found) => found,
): Field[] {
  const lineCounter = new LineCounter();
  const placeOf = (offset: number, path: KeyPath = []): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col, ...(path.length > 0 && { field: describePath(path) }) };
  };
  const budget = { values: LIMITS.values, characters: LIMITS.fileBytes };
  const duplicateKey: TreeHooks['duplicateKey'] = (path, offset, first) =>
    findings.add({ ...placeOf(offset, path), message: `is given twice; the first is on line ${placeOf(first).line}` });
  try {
    const documents = parseWithinLimits(text.replace(/\r(?!\n)/g, '\n'), lineCounter);
    const broken = syntaxErrorsOf(documents);
    const hint = broken.length > 0 ? pasteHint(text) : '';
    refuseAny(broken.map(({ offset, cause }) => ({ ...placeOf(offset), message: `not valid YAML: ${cause}${hint}` })));
    return documents.flatMap((document) => {
      const root = new TreeBuilder(document, { text: onText, duplicateKey }, budget).build();
      const locate = (path: KeyPath, part: Part) => placeOf(offsetAt(root, path, part, text), path);
      return root.value === null ? [] : [new Field(root.value, { file, findings, locate })];
    });
  } catch (error) {
    if (!(error instanceof TreeError)) throw error;
    throw refusal(placeOf(error.offset), error.message);
  }
}
