import { parseAnyYaml, YamlProblem } from './any-yaml.ts';
import { BlockYaml } from './block-yaml.ts';
import { DUMP_LIMITS, TOO_MANY_VALUES } from './limits.ts';
import { isFrame } from './paste.ts';
import type { Parsed, Source } from './source.ts';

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
  const offsets = new Map<unknown, number>();
  try {
    const value = parse(written.endsWith('\n') ? written : `${written}\n`, offsets, base);
    return { value, start, end, offsets };
  } catch (error) {
    throw error instanceof YamlProblem ? source.refuse(Math.min(base + error.offset, end - 1), error.message) : error;
  }
}

function parse(text: string, offsets: Map<unknown, number>, base: number): unknown {
  if (/^ *[{[]/.test(text)) return parseAnyYaml(text, offsets, base);
  try {
    return new BlockYaml(text, offsets, base).parse();
  } catch (error) {
    // A part may make sense only within the whole, as an alias does.
    if (!(error instanceof YamlProblem) || error.message === TOO_MANY_VALUES) throw error;
    if (text.length > DUMP_LIMITS.unusualYamlBytes && !error.message.includes('alias')) throw error;
    return parseAnyYaml(text, offsets, base);
  }
}
