import { createRequire } from 'node:module';

export interface Span {
  readonly from: number;
  readonly to: number;
}

/** `type` is a rule or token of Lezer's Python grammar. */
export interface PythonNode extends Span {
  readonly type: string;
  readonly text: string;
  readonly parent: PythonNode | undefined;
  /** The function, class or script that it is in. */
  readonly scope: PythonNode | undefined;
  readonly children: PythonNode[];
}

export interface PythonTree {
  /** Parents come before their children. A script may nest deeper than the stack allows, so nothing recurses. */
  readonly nodes: readonly PythonNode[];
  readonly comments: readonly PythonNode[];
  readonly errors: readonly PythonNode[];
}

/** An argument, parameter, element or entry. */
export interface Item {
  readonly key: PythonNode | undefined;
  readonly value: PythonNode;
}

const SCOPE = /^(?:Script|FunctionDefinition|ClassDefinition)$/;

/** Respells, at the same length, what Python allows and the grammar does not, such as a bare `yield` or the number `1.`. */
const forGrammar = (source: string) =>
  source
    .replaceAll('\\\r\n', ' \\\n')
    .replace(/\r(?!\n)/g, '\n')
    .replace(/\byield(?= *(?:[#)]|$))/gm, 'None ')
    .replace(/(?<![\w.])(\d+)\.(?![\w.])/g, (_, digits) => `${digits}0`);

export function parsePython(source: string): PythonTree {
  // The build bundles what `require` names but runs it only now, so a command that meets no script starts as fast.
  const { parser }: typeof import('@lezer/python') =
    typeof require === 'function' ? require('@lezer/python') : createRequire(import.meta.url)('@lezer/python');
  const tree = { nodes: [] as PythonNode[], comments: [] as PythonNode[], errors: [] as PythonNode[] };
  let parent: PythonNode | undefined;
  parser.parse(forGrammar(source)).iterate({
    enter({ type, from, to }) {
      const scope = SCOPE.test(parent?.type ?? '') ? parent : parent?.scope;
      // Python takes names that differ only in their Unicode form for one.
      const text = /^(Variable|Property)Name$/.test(type.name)
        ? source.slice(from, to).normalize('NFKC')
        : source.slice(from, to);
      const node = { type: type.name, from, to, text, parent, scope, children: [] };
      if (type.name === 'Comment') tree.comments.push(node);
      // To the grammar, a word processor's quotes are letters.
      else if (type.isError || (type.name === 'VariableName' && /[“‘]/.test(node.text))) tree.errors.push(node);
      else {
        tree.nodes.push(node);
        parent?.children.push(node);
      }
      parent = node;
    },
    leave() {
      parent = parent?.parent;
    },
  });
  return tree;
}

export const isString = (node: PythonNode | undefined) => node?.type === 'String' || node?.type === 'FormatString';
export const childOf = (node: PythonNode | undefined, type: string) =>
  node?.children.find((child) => child.type === type);

export function split(nodes: readonly PythonNode[], separator: string): PythonNode[][] {
  const groups: PythonNode[][] = [[]];
  for (const node of nodes) {
    if (node.type === separator) groups.push([]);
    else groups.at(-1)?.push(node);
  }
  return groups;
}

/** False for keywords, punctuation and operators. The first two have their own text as their type, such as `if` or `(`. */
export const isOperand = ({ type }: PythonNode) => /^[A-Z]/.test(type) && !/Op$|^TypeDef$/.test(type);

export function itemsOf(list: PythonNode | undefined): Item[] {
  return split(list?.children ?? [], ',').flatMap((nodes) => {
    const [first, second] = nodes.filter(isOperand);
    const hasKey = nodes.some(({ type, text }) => type === ':' || text === '=' || text === ':=');
    return first ? [hasKey && second ? { key: first, value: second } : { key: undefined, value: first }] : [];
  });
}

/** What lies between a string's quotes. */
export function bodyOf({ from, to, text }: PythonNode): Span & { readonly text: string } {
  const [opening = '', quote = ''] = /^\w*("""|'''|"|')/.exec(text) ?? [];
  const end = text.length >= opening.length + quote.length && text.endsWith(quote) ? quote.length : 0;
  return { from: from + opening.length, to: to - end, text: text.slice(opening.length, text.length - end) };
}

/** A stretch of a string. `f"Bearer {token}"` has two: its own text, and a hole whose `values` are the variable. */
export interface Part extends Span {
  readonly values?: readonly PythonNode[];
}

const PERCENT_HOLE = /%%|%(?:\((\w+)\))?[-+#0]?\d*(?:\.\d+)?[sdrfgb]/g;
const BRACE_HOLE = /\{\{|\}\}|\{(\w*)[^{}]{0,40}\}/g;

/** The holes of a string that `%` or `format` fills. */
function templateHoles(string: PythonNode): Part[] {
  let template = string;
  while (template.parent && /^(?:Continued|Parenthesized)/.test(template.parent.type)) template = template.parent;
  const [left, operator, right] = template.parent?.children ?? [];
  const isPercent = operator?.text === '%';
  if (left !== template || !right || !(isPercent || right.text === 'format')) return [];
  const list = isPercent ? right : childOf(template.parent?.parent, 'ArgList');
  const items = /^(?:Tuple|Dictionary|ArgList)/.test(list?.type ?? '') ? itemsOf(list) : [{ key: right, value: right }];
  const named = new Map(items.map(({ key, value }, index) => [key?.text.replace(/["']/g, '') ?? `${index}`, value]));
  const body = bodyOf(string);
  let position = 0;
  return [...body.text.matchAll(isPercent ? PERCENT_HOLE : BRACE_HOLE)].map(({ 0: hole, 1: name, index }) => {
    const value = /^(.)\1$/.test(hole) ? undefined : name ? named.get(name) : items[position++]?.value;
    return { from: body.from + index, to: body.from + index + hole.length, values: value ? [value] : [] };
  });
}

export function partsOf(string: PythonNode): Part[] {
  const fields = string.children
    .filter(({ type }) => type === 'FormatReplacement')
    .map(({ from, to, children }) => ({ from, to, values: children.filter(isOperand) }));
  const parts: Part[] = [];
  let { from, to } = bodyOf(string);
  for (const hole of fields.length > 0 ? fields : templateHoles(string)) {
    parts.push({ from, to: hole.from }, hole);
    from = hole.to;
  }
  return [...parts, { from, to }].filter((part) => part.to > part.from);
}
