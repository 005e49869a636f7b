import { LineCounter, parseAllDocuments, type YAMLError } from 'yaml';
import { InputError } from '../../../platform/problems.ts';
import { LIMITS } from '../limits.ts';
import { describePath, Field, type Part, type Path } from './field.ts';
import type { Findings, Place } from './findings.ts';
import { type Tree, TreeBuilder, TreeError, type TreeHooks } from './yaml-tree.ts';

const SYNTAX_HINTS: Partial<Record<YAMLError['code'], string>> = {
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and put text that holds ": " in quotes',
  TAG_RESOLVE_FAILED: 'unknown tag; put text that starts with ! in quotes',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  RESOURCE_EXHAUSTION: 'it is nested too deeply',
};

/** A missing value stands where the nearest thing around it does. */
function offsetAt(root: Tree, path: Path, part: Part): number {
  let tree = root;
  for (const key of path) {
    const child = tree.children?.get(key);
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
  const placeOf = (offset: number, path: Path = []): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col, ...(path.length > 0 && { field: describePath(path) }) };
  };
  const hint = /(:|^ *-?)\u00a0/m.test(text) ? '; the file has no-break spaces, so retype them as spaces' : '';
  // Pretty errors would quote the line, which may hold a password.
  const options = { lineCounter, prettyErrors: false, uniqueKeys: false, resolveKnownTags: false, schema: 'core' };
  const documents = parseAllDocuments(text.replace(/\r(?!\n)/g, '\n'), options);

  // After a syntax error the parser is guessing, so only a document's first is worth showing.
  const broken = documents.flatMap(({ errors, warnings }) =>
    [...errors, ...warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')].slice(0, 1),
  );
  if (broken.length > 0) {
    throw new InputError(
      broken.map(({ pos, code, message }) => ({
        ...placeOf(pos[0]),
        message: `not valid YAML: ${SYNTAX_HINTS[code] ?? message.replace(/^[A-Z]/, (first) => first.toLowerCase())}${hint}`,
      })),
    );
  }

  const budget = { values: LIMITS.values };
  const duplicateKey: TreeHooks['duplicateKey'] = (path, offset, firstOffset) =>
    findings.add({
      ...placeOf(offset, path),
      message: `is given twice; the first is on line ${placeOf(firstOffset).line}`,
    });
  try {
    return documents.flatMap((document) => {
      const root = new TreeBuilder(document, { text: onText, duplicateKey }, budget).build();
      const locate = (path: Path, part: Part) => placeOf(offsetAt(root, path, part), path);
      return root.value === null ? [] : [new Field(root.value, { file, findings, locate })];
    });
  } catch (error) {
    if (!(error instanceof TreeError)) throw error;
    throw new InputError([{ ...placeOf(error.offset), message: error.message }]);
  }
}
