import { parser } from '@prometheus-io/lezer-promql';
import { type Position, PromqlError } from './error.ts';
import type { QuerySpan } from './expression.ts';

const MAX_QUERY_LENGTH = 100_000;
const MAX_DEPTH = 250;
const TOO_DEEP = `the query is nested more than ${MAX_DEPTH} deep; each operator in a chain counts`;

/** Matches a number such as `2.`, a duration's function, and the strings and comments in which it would be only text. */
const TEXT_OR_BARE_POINT =
  /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|#.*|(?<![\w.])(\d+)\.(?![\w.])|\b(step|range|m(?:in|ax)_of)(?=\s*\()/gi;

const strictParser = parser.configure({ strict: true });

/** A node of the official grammar's tree, without comments. */
export interface Syntax {
  readonly name: string;
  readonly text: string;
  readonly position: Position;
  readonly children: readonly Syntax[];
  /** Of the query, for `step()` and `range()`. */
  readonly span: QuerySpan;
}

export function readSyntax(text: string, span: QuerySpan): Syntax {
  if (text.length > MAX_QUERY_LENGTH) {
    throw new PromqlError(`the query has ${text.length} characters; the limit is ${MAX_QUERY_LENGTH}`);
  }
  if (text.trim() === '') throw new PromqlError('the query is empty');
  const positionAt = positionFinder(text);
  const cursor = parseStrictly(text, positionAt).cursor();

  function copy(depth: number): Syntax {
    const { name, from, to } = cursor;
    const position = positionAt(from);
    if (cursor.type.isError) throw syntaxError(text, from, positionAt);
    if (depth > MAX_DEPTH) throw new PromqlError(TOO_DEEP, position);
    const children: Syntax[] = [];
    if (cursor.firstChild()) {
      do {
        if (cursor.name !== 'LineComment') children.push(copy(depth + 1));
      } while (cursor.nextSibling());
      cursor.parent();
    }
    return { name, text: text.slice(from, to), position, children, span };
  }
  return childAt(copy(0), 0);
}

/** For a child that the grammar guarantees. A negative index counts from the end. */
export function childAt(node: Syntax, index: number): Syntax {
  const child = node.children.at(index);
  if (!child) throw new PromqlError(`incomplete expression ${JSON.stringify(node.text)}`, node.position);
  return child;
}

export function childNamed(node: Syntax | undefined, name: string): Syntax | undefined {
  return node?.children.find((child) => child.name === name);
}

export function unsupported(feature: string, position: Position): PromqlError {
  return new PromqlError(`${feature} is not supported by the embedded Prometheus`, position);
}

function parseStrictly(text: string, positionAt: (offset: number) => Position) {
  try {
    // Prometheus accepts `2.` and `STEP()`, and the grammar does not. A space in place of the point keeps every offset.
    return parseWholeChains(
      text.replace(TEXT_OR_BARE_POINT, (match, digits, name) =>
        digits ? `${digits} ` : (name?.toLowerCase() ?? match),
      ),
    );
  } catch (error) {
    if (error instanceof RangeError) throw new PromqlError(TOO_DEEP);
    const offset = error instanceof SyntaxError ? /No parse at (\d+)/.exec(error.message)?.[1] : undefined;
    if (offset === undefined) throw error;
    // The parser gives up on a very deep nest as if it had met a mistake there.
    if (isTooDeep(text.slice(0, Number(offset)))) throw new PromqlError(TOO_DEEP, positionAt(Number(offset)));
    throw syntaxError(text, Number(offset), positionAt);
  }
}

/** Lezer counts the links of a chain and breaks it off, at times short of MAX_DEPTH. It has no setting for that. */
function parseWholeChains(text: string) {
  const parse = strictParser.startParse(text);
  for (;;) {
    const tree = Object.assign(parse, { bigReductionCount: 0 }).advance();
    if (tree) return tree;
  }
}

function isTooDeep(text: string): boolean {
  let depth = 0;
  let deepest = 0;
  parser.parse(text).iterate({
    enter() {
      deepest = Math.max(deepest, depth++);
    },
    leave() {
      depth--;
    },
  });
  return deepest > MAX_DEPTH;
}

function syntaxError(text: string, offset: number, positionAt: (offset: number) => Position): PromqlError {
  const rest = text.slice(offset).trimStart();
  const position = positionAt(text.length - rest.length);
  if (rest === '') return new PromqlError('unexpected end of the query', position);
  // The grammar lists the functions, so it takes any other name for a metric and stops at the bracket.
  const before = text.slice(0, offset).trimEnd();
  const callee = rest.startsWith('(') ? /(?<![\w:])[a-z_][\w:]*$/i.exec(before)?.[0] : undefined;
  if (callee) return new PromqlError(`unknown function ${callee}`, positionAt(before.length - callee.length));
  return new PromqlError(`unexpected ${JSON.stringify(/^(?:[\w:]{1,40}|.)/su.exec(rest)?.[0])}`, position);
}

/** Offsets mostly come in order, so each search goes on from the last. */
function positionFinder(text: string): (offset: number) => Position {
  const lineStarts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
  let line = 0;
  return (offset) => {
    while (offset < (lineStarts[line] ?? 0)) line--;
    while (offset >= (lineStarts[line + 1] ?? Infinity)) line++;
    return { line: line + 1, column: offset - (lineStarts[line] ?? 0) + 1 };
  };
}
