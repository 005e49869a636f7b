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
import { withTermsJoined } from './script-words.ts';

/** Text in a script that reads as one: a string and all that is joined to it, a block of comments, or broken code. */
export interface Passage {
  /**  `prose` is a comment or a docstring. */
  readonly kind: 'string' | 'prose' | 'broken';
  readonly text: string;
  /** Each with its offset in `text`. */
  readonly parts: readonly (Part & { readonly start: number; readonly end: number })[];
  readonly node?: PythonNode;
  /** Of a comment: the code of its line and statement that comes before it. */
  readonly lead?: string;
}

/** Stands for a value that is filled in, and passes for one in any pattern. */
const HOLE = 'X-X-X-';
const MAX_LEAD = 1000;

function passageOf(source: string, kind: Passage['kind'], spans: readonly Part[], separator = ''): Passage {
  let text = '';
  const parts = spans.map((part) => {
    const start = text.length;
    const own = part.values ? HOLE : source.slice(part.from, part.to);
    text += own + separator;
    return { ...part, start, end: start + own.length };
  });
  // An escaped line break parts words as a real one does.
  const spaced = kind === 'broken' ? text : text.replace(/\\[\\n]/g, (pair) => (pair === '\\n' ? '\n\n' : pair));
  return { kind, text: withTermsJoined(spaced), parts };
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
  const blocks: { lead: string; spans: Span[] }[] = [];
  for (const comment of comments) {
    const last = blocks.at(-1)?.spans.at(-1);
    if (!last || !/^\r?\n[ \t]*$/.test(source.slice(last.to, comment.from))) {
      const statement = statementOf(comment);
      const before = source.slice(Math.max(0, comment.from - MAX_LEAD), comment.from);
      const length = Math.max(comment.from - statement.from, before.length - before.lastIndexOf('\n') - 1);
      blocks.push({ lead: before.slice(Math.max(0, before.length - length)), spans: [] });
    }
    blocks.at(-1)?.spans.push({ from: comment.from + 1, to: comment.to });
  }
  return blocks.map(({ lead, spans }) => ({ ...passageOf(source, 'prose', spans, '\n'), lead }));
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
  const from = source.lastIndexOf('\n', lineStart - 1) + 1;
  const statement = statementOf(last);
  const end = Math.max(last.to, childOf(statement, 'Body')?.from ?? statement.to);
  const lineEnd = end + (/.*\s*(?:\\\r?\n|.)*/.exec(source.slice(end))?.[0].length ?? 0);
  const cut = nodes.find(
    ({ type, from, to }) => from < lineEnd && lineEnd < to && /Expression$|String$|List$/.test(type),
  );
  const to = cut?.to ?? lineEnd;
  return [passageOf(source, 'broken', [{ from: Math.min(from, lineStart + 1), to }])];
}
