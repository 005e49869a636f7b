import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { JsonObject } from '../../../platform/json.ts';
import type { Parsed, Source } from './source.ts';
import { DUMP_LIMITS, isFrame, TOO_DEEP } from './source.ts';

export const DESCRIBE_START = /Name: +\S+ *\n *(?:Namespace|Labels|Roles|Priority):/y;

/** `kubectl describe` prints a list just as it prints a mapping, so only a field's name tells them apart. */
const LISTS = new Set(
  `rules backendRefs parentRefs hostnames matches headers queryParams filters parents conditions finalizers
   ownerReferences managedFields applications dataSources parameters metricsSources`.split(/\s+/),
);
const NUMBERS = new Set(['weight', 'port', 'generation', 'observedGeneration']);
const FIELD = /^([A-Za-z][\w ./-]*):(?: +(.*))?$/;
/** kubectl cuts a longer line of an annotation, and adds three dots. */
const MAX_ANNOTATION_CHARACTERS = 138;

interface Line {
  readonly text: string;
  readonly indent: number;
  readonly offset: number;
  readonly children: Line[];
}

/** One object as `kubectl describe` prints it. Built-in kinds have a layout each, and give no value. */
export function readDescription(source: Source, start: number): Parsed {
  const { lines, end } = outline(source, start);
  const section = (title: string) => lines.find(({ text }) => text.startsWith(`${title}:`));
  if (!section('API Version')) return { value: undefined, start, end };
  if (!section('Events') && !section('Spec')) throw source.refuse(end - 1, 'is truncated: it ends before "Spec:"');

  const { name, namespace, apiVersion, kind, metadata, spec, status } = fieldsOf(lines);
  const labels = Object.fromEntries(entriesOf(section('Labels')).map(({ text }) => splitAt(text, '=')));
  const annotations = annotationsOf(source, section('Annotations'));
  const fullMetadata = { ...(typeof metadata === 'object' && metadata), name, namespace, labels, annotations };
  return { value: { apiVersion, kind, metadata: fullMetadata, spec, ...(status ? { status } : {}) }, start, end };
}

function outline(source: Source, start: number): { lines: Line[]; end: number } {
  let offset = source.startOfLine(start);
  const margin = start - offset;
  const root: Line = { text: '', indent: -1, offset, children: [] };
  const open = [root];
  for (; offset < source.text.length; offset = source.endOfLine(offset) + 1) {
    const written = source.text.slice(offset, source.endOfLine(offset)).trimEnd();
    const text = written.trimStart();
    const line = { text, indent: written.length - text.length, offset, children: [] };
    if (text === '') continue;
    const isOuter = line.indent <= margin && offset > start;
    if (isOuter && (text.startsWith('Name:') || !/^[A-Z][\w -]*:/.test(text) || isFrame(text))) break;
    while ((open.at(-1) as Line).indent >= line.indent) open.pop();
    open.at(-1)?.children.push(line);
    if (open.push(line) > DUMP_LIMITS.depth) throw source.refuse(offset, TOO_DEEP);
  }
  return { lines: root.children, end: Math.min(offset, source.text.length) };
}

/** The first label or annotation shares the title's line. */
function entriesOf(section: Line | undefined): Line[] {
  const first = splitAt(section?.text ?? '', ':')[1].trim();
  if (!section || first === '<none>') return [];
  const column = section.indent + section.text.length - first.length;
  const ownLines = section.children.filter(({ indent }) => indent > column);
  return [{ ...section, text: first, children: ownLines }, ...section.children.slice(ownLines.length)];
}

function annotationsOf(source: Source, section: Line | undefined): JsonObject {
  const below = (line: Line): Line[] => line.children.flatMap((child) => [child, ...below(child)]);
  return Object.fromEntries(
    entriesOf(section).map((entry) => {
      const [key, value] = splitAt(entry.text, ':');
      const lines = below(entry);
      const cut = lines.find(({ text }) => text.endsWith('...'));
      if (cut && key === WEIGHTS_ANNOTATION) {
        const cause = `is truncated: kubectl describe prints only ${MAX_ANNOTATION_CHARACTERS} characters of the weights`;
        throw source.refuse(cut.offset, `${cause}; dump the route with kubectl get -o json`);
      }
      return [key, [value.trim(), ...lines.map(({ text }) => text)].join('\n').trim()];
    }),
  );
}

function fieldsOf(lines: readonly Line[]): JsonObject {
  return Object.fromEntries(
    lines.flatMap(({ text, children }) => {
      const [, title, value = ''] = FIELD.exec(text) ?? [];
      return title === undefined ? [] : [[keyOf(title), fieldValue(keyOf(title), value, children)]];
    }),
  );
}

function fieldValue(key: string, value: string, children: readonly Line[]): unknown {
  if (value === '<nil>') return null;
  if (LISTS.has(key)) return itemsOf(children);
  if (value === '' && children.length > 0) return fieldsOf(children);
  if (NUMBERS.has(key) && /^-?\d+$/.test(value)) return Number(value);
  return /^(true|false)$/.test(value) && key !== 'value' ? value === 'true' : value;
}

/** Each item's keys are sorted, so the next item begins where they stop rising. */
function itemsOf(lines: readonly Line[]): unknown[] {
  if (!lines.some(({ text }) => FIELD.test(text))) return lines.map(({ text }) => text);
  const items: Line[][] = [];
  let previous: string | undefined;
  for (const line of lines) {
    const key = keyOf(splitAt(line.text, ':')[0]);
    if (previous === undefined || key <= previous) items.push([]);
    items.at(-1)?.push(line);
    previous = key;
  }
  return items.map(fieldsOf);
}

/** `Backend Refs` was `backendRefs`, and `API Version` was `apiVersion`. */
function keyOf(title: string): string {
  return title.replace(/^[A-Z]+/, (first) => first.toLowerCase()).replaceAll(' ', '');
}

function splitAt(text: string, mark: string): [string, string] {
  const at = text.indexOf(mark);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}
