import yaml from 'js-yaml';
import { isObject } from '../../../platform/json.ts';
import type { Parsed, Source } from './source.ts';
import { DUMP_LIMITS, isFrame, MIB, TOO_DEEP, TOO_MANY_VALUES } from './source.ts';

/** A key as Kubernetes spells them, alone or as a list's item. kubectl's own `error:` is none. */
export const YAML_START = /(?:- +)?(?!error:|warning:)["']?[a-z][\w./-]{0,300}["']? *:(?=\s|$)/y;
const GOES_ON = /#(?! *(?:HELP|TYPE) )|-(?=\s)|[\]}]|<<:/y;
const NEW_VALUE = /---|\.\.\.|[{[]|Name: |# *(?:HELP|TYPE) /y;
const API_VERSION = /apiVersion:/y;
const LIST_START = /^ *apiVersion: \S+ *\n *items:/;
const LIST_KIND = /\n *kind: +["']?\w*List\b/;
/** Where to look first, to spare a large list the search. */
const TAIL_CHARACTERS = 1000;
const INDENT = / */y;
const ITEM_DEPTH = 3;
/** The library also opens a node for a scalar, and another to see whether that is a key. */
const MAX_OPEN_NODES = DUMP_LIMITS.depth + 2;
const TOO_DENSE = `is over the limit of ${DUMP_LIMITS.denseYamlBytes / MIB} MiB for YAML with aliases or braces; dump it with -o json`;

// The library's declarations leave out its types and `maxDepth`.
const { merge } = (yaml as unknown as { types: { merge: yaml.Type } }).types;
const OPTIONS = { schema: yaml.CORE_SCHEMA.extend({ implicit: [merge] }), maxDepth: Infinity };

type Refuse = (offset: number, message: string) => Error;

/** Where the document that begins at `start` ends: at a separator, a prompt, prose, or the next object. */
export function endOfYaml(source: Source, start: number): number {
  const indent = start - source.startOfLine(start);
  const outerLine = new RegExp(`\\n {0,${indent}}(?=\\S)`, 'g');
  let hasVersion = source.match(API_VERSION, start) !== null;
  for (let found = source.match(outerLine, start); found; found = outerLine.exec(source.text)) {
    const at = found.index + found[0].length;
    const end = found.index + 1;
    if (source.match(API_VERSION, at)) {
      // Appending with >> leaves no separator.
      if (hasVersion) return end;
      hasVersion = true;
    }
    if (source.match(YAML_START, at) || source.match(GOES_ON, at)) continue;
    const lineEnd = source.endOfLine(at);
    if (source.match(NEW_VALUE, at) || isFrame(source.text.slice(at, lineEnd))) return end;
    // A stray line in the midst of a document is damage, for the parser to report.
    if ((source.match(INDENT, lineEnd + 1)?.[0].length ?? 0) <= indent) return end;
  }
  return source.text.length;
}

export function readYamlDocument(source: Source, start: number, end: number): Parsed {
  const base = source.startOfLine(start);
  const written = source.text.slice(base, end);
  // kubectl sorts the keys, so a list names its kind only after its last item.
  if (LIST_START.test(written) && ![written.slice(-TAIL_CHARACTERS), written].some((part) => LIST_KIND.test(part))) {
    throw source.refuse(end - 1, 'is truncated: the list ends without the "kind: List" that follows its items');
  }
  const refuse: Refuse = (offset, message) => source.refuse(Math.min(base + offset, end - 1), message);
  const text = written.endsWith('\n') ? written : `${written}\n`;
  try {
    return { ...loadWithinLimits(text, base, refuse), start, end };
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    const offset = error.mark?.position ?? 0;
    if (offset >= text.length) {
      throw refuse(text.trimEnd().length, 'is truncated: the YAML ends inside quotes or brackets');
    }
    // Only its opening words: the library goes on to quote the alias or tag, which may be a password with no quotes.
    throw refuse(offset, `not valid YAML: ${/^[a-z ,-]*/i.exec(error.reason)?.[0].trim()}`);
  }
}

function loadWithinLimits(text: string, base: number, refuse: Refuse): Pick<Parsed, 'value' | 'offsets'> {
  const isLarge = text.length > DUMP_LIMITS.denseYamlBytes;
  if (isLarge && /^ *[{[]/.test(text)) throw refuse(0, TOO_DENSE);
  const offsets = new Map<unknown, number>();
  const opened: number[] = [];
  let values = 0;
  let hasAliases = false;
  let lastClosed: unknown;
  const listener = (event: yaml.EventType, { position, kind, result }: yaml.State) => {
    if (event === 'open') {
      if (opened.push(position) > MAX_OPEN_NODES) throw refuse(position, TOO_DEEP);
      lastClosed = undefined;
      return;
    }
    const start = opened.pop() ?? 0;
    const mayBeItem = opened.length <= ITEM_DEPTH && isObject(result) && Object.keys(result).length > 0;
    if (mayBeItem) offsets.set(result, base + start);
    const isValue = result !== lastClosed && text[position] !== ':';
    if (isValue && ++values > DUMP_LIMITS.values) throw refuse(position, TOO_MANY_VALUES);
    lastClosed = result;
    // Only an alias has a value but no kind.
    hasAliases ||= kind === null && result !== null;
    if (hasAliases && isLarge) throw refuse(position, TOO_DENSE);
  };
  const value = yaml.load(text, { ...OPTIONS, listener });
  if (hasAliases && growsPast(text.length * DUMP_LIMITS.aliasGrowth, value)) {
    throw refuse(0, `has aliases that expand past the limit of ${DUMP_LIMITS.aliasGrowth} times its size`);
  }
  return { value, offsets };
}

/** An alias costs nothing to parse, but whoever walks the value meets every copy. */
function growsPast(allowedSize: number, root: unknown): boolean {
  let size = 0;
  const passes = (value: unknown, depth: number): boolean => {
    size += typeof value === 'string' ? value.length + 1 : 1;
    if (size > allowedSize || depth > DUMP_LIMITS.depth) return true;
    return typeof value === 'object' && value !== null && Object.values(value).some((part) => passes(part, depth + 1));
  };
  return passes(root, 0);
}
