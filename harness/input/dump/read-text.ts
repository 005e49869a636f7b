import { canonicalAddress } from '../../../platform/address.ts';
import { isObject } from '../../../platform/json.ts';
import { countOf } from '../../../platform/wording.ts';
import { readTimeTable, timeTableHeader } from '../tables/time-table.ts';
import { DESCRIBE_START, readDescription } from './describe.ts';
import { annotationWithin, type DumpBuilder } from './dump-builder.ts';
import { readJsonValue } from './json-value.ts';
import { isMetricsText, readMetricsText } from './read-metrics.ts';
import { labelsOfLegend } from './renamed-metrics.ts';
import { isFrame, plainText, Source } from './source.ts';
import { endOfYaml, readYamlDocument, YAML_START } from './yaml-document.ts';

/** A stretch of a file. A `frame` is known to hold no data; what is `unread` might. */
interface Part {
  readonly end: number;
  readonly is: 'data' | 'frame' | 'unread';
}

/** Reads the part that begins at `start`, if it is of this form. */
type Form = (source: Source, start: number, dump: DumpBuilder) => Part | undefined;

const NOT_BLANK = /\S/g;
const JSON_START = /(?:\[\s*)?\{\s*(?:["}]|$)|\[\s*$/y;
const JSON_MIDDLE = /"[^"\n]*": .*[,{[] *$|[\]}],? *$/my;
const EXCERPT_KEY = /"(?:annotations|metadata)": *(?=\{)/y;
const FLOW_YAML_START = /\{\s*[a-z]\w*: /y;
const KUBERNETES_KEY = /\b(?:apiVersion|kind|metadata|spec|service-settings)["']? *:/;
const METRICS_START = /# *(?:HELP|TYPE) |[a-zA-Z_][\w:]*(?:\{ *\w+ *=|(?:\{\})?[ \t]+[-+\d.eENaInf]+(?: \d+)? *$)/my;
const METRICS_END = /\n(?![ \t]*(?:$|#(?! *(?:kubectl|curl) )|[a-zA-Z_][\w:]*(?: ?\{|[ \t]+(?:[-+\d.]|NaN|Inf))))/gm;
const SEPARATOR_LINE = /sep=.\n/y;
const TABLE_START = /"?Time"?[,;\t]/y;
const UNREAD_LINES_NAMED = 5;

const logs: Form = (source, start) => {
  if (!source.text.startsWith('==== START logs for ', start)) return undefined;
  const end = source.text.indexOf('==== END logs for ', start);
  if (end < 0) throw source.refuse(start, 'is truncated: the log that starts here has no end');
  return { end: source.endOfLine(end), is: 'frame' };
};

const ANNOTATION_KEY = /(?:[Aa]nnotations: +)?["']?k8s\.f5\.com\/service-settings["']?[:=]\s*(?:[|>][+-]?\s+)?/y;
const WRAPPED = /["'`]?\{\s*\\?"|["'`]\{\}/y;
const ESCAPED = /\{\\".*\}/y;
/** Whole, though perhaps no JSON: a script may have written NaN, and that is a finding about the weights. */
const POOLS = /\{(?: *"[^"\n]*" *: *\{ *"[\da-f]*[.:][\da-f.:]+"[^{}\n]*\} *,?){1,1000} *\}/y;
const CLOSING = /["'`]?,?/y;

/** The annotation at `start`, when its shape, its quotes or a key in front give it away before it is parsed. */
function readWrappedAnnotation(source: Source, start: number): { text: string; end: number } | undefined {
  const at = start + (source.match(ANNOTATION_KEY, start)?.[0].length ?? 0);
  const opening = source.match(WRAPPED, at)?.[0];
  if (opening === undefined) return undefined;
  const brace = at + opening.indexOf('{');
  const ending = (text: string, end: number) => ({ text, end: end + (source.match(CLOSING, end)?.[0].length ?? 0) });

  const pools = source.match(POOLS, brace)?.[0];
  if (pools !== undefined) return ending(pools, brace + pools.length);
  if (at === start && /^\{\s*"/.test(opening)) return undefined;
  if (source.text[at] === '"' && opening.includes('\\')) {
    const { value, end } = readJsonValue(source, at);
    return ending(String(value), end);
  }
  const escaped = source.match(ESCAPED, brace)?.[0];
  if (escaped !== undefined) return ending(escaped.replaceAll('\\"', '"'), brace + escaped.length);
  const { end } = readJsonValue(source, brace);
  return ending(source.text.slice(brace, end), end);
}

const wrappedAnnotation: Form = (source, start, dump) => {
  const found = readWrappedAnnotation(source, start);
  if (!found) return undefined;
  const isAnnotation =
    /service-settings/.test(source.text.slice(start, found.end)) || /"[\da-f.:]{3,}" *:/i.test(found.text);
  if (isAnnotation) dump.addAnnotation(found.text, source.placeAt(start));
  return { end: found.end, is: isAnnotation ? 'data' : 'unread' };
};

/** Whether a value that is no Kubernetes object has the annotation's shape: addresses, or pools of numbers. */
function looksLikeWeights(value: unknown): boolean {
  if (!isObject(value)) return false;
  const pools = Object.values(value);
  const hasAddress = (pool: unknown) => isObject(pool) && Object.keys(pool).some((key) => canonicalAddress(key));
  const hasOnlyNumbers = (pool: unknown) => isObject(pool) && Object.values(pool).every(Number.isFinite);
  return hasAddress(value) || pools.some(hasAddress) || (pools.length > 0 && pools.every(hasOnlyNumbers));
}

const json: Form = (source, start, dump) => {
  if (!source.match(JSON_START, start)) return undefined;
  const parsed = readJsonValue(source, start);
  const { value, end } = parsed;
  if (dump.addValue(source, parsed)) return { end, is: 'data' };
  if (!looksLikeWeights(value)) return { end, is: 'unread' };
  // As written, since 33.0 and 33 are evidence of different things.
  dump.addAnnotation(source.text.slice(start, end), source.placeAt(start));
  return { end, is: 'data' };
};

/** The lines that someone copied out of a route's JSON. */
const jsonExcerpt: Form = (source, start, dump) => {
  const key = source.match(EXCERPT_KEY, start)?.[0];
  if (key === undefined) return undefined;
  const { value, end } = readJsonValue(source, start + key.length);
  const text = annotationWithin(value);
  if (text === undefined) return undefined;
  dump.addAnnotation(text, source.placeAt(start));
  return { end: source.endOfLine(end), is: 'data' };
};

const brokenJson: Form = (source, start) => {
  if (source.text[start] !== ',' && !source.match(JSON_MIDDLE, start)) return undefined;
  throw source.refuse(start, 'is truncated: this is the middle of a JSON value whose start is missing');
};

const description: Form = (source, start, dump) => {
  if (!source.match(DESCRIBE_START, start)) return undefined;
  const parsed = readDescription(source, start);
  if (dump.addValue(source, parsed)) {
    const isWhole = /^ *(?:Status|Events):/m.test(source.text.slice(start, parsed.end));
    if (!isWhole) dump.note(source.placeAt(start), 'this description ends before "Events:", so it may be cut short');
    return { end: parsed.end, is: 'data' };
  }
  dump.note(source.placeAt(start), 'kubectl describe is read only for custom resources; use kubectl get -o json');
  return { end: parsed.end, is: 'frame' };
};

const yaml: Form = (source, start, dump) => {
  if (!source.match(YAML_START, start) && !source.match(FLOW_YAML_START, start)) return undefined;
  if (source.text.slice(source.startOfLine(start), start).trim() !== '') return undefined;
  const end = endOfYaml(source, start);
  // Prose has colons too.
  const isKubernetes = KUBERNETES_KEY.test(source.text.slice(start, end));
  return { end, is: isKubernetes && dump.addValue(source, readYamlDocument(source, start, end)) ? 'data' : 'unread' };
};

const metrics: Form = (source, start, dump) => {
  if (!source.match(METRICS_START, start)) return undefined;
  const end = (source.match(METRICS_END, start)?.index ?? source.text.length) + 1;
  const page = source.text.slice(start, end);
  if (!isMetricsText(page)) return { end, is: 'unread' };
  dump.addSeries(readMetricsText(page, source.file, source.placeAt(start).line));
  return { end, is: 'data' };
};

/** A CSV that Grafana exported. It is a whole file. */
const dashboardTable: Form = (source, start, dump) => {
  const top = start + (source.match(SEPARATOR_LINE, start)?.[0].length ?? 0);
  const header = source.match(TABLE_START, top) && timeTableHeader(source.text.slice(top, source.endOfLine(top)));
  if (!header) return undefined;
  const [place, end] = [source.placeAt(top), source.text.length];
  const labels = header.names.slice(1).map((legend) => labelsOfLegend(legend, source.file));
  const unnamed = labels.filter((found) => !found).length;
  if (unnamed > 0) {
    const advice = "query the bare metric, and set the panel's legend to {{__name__}} {{pod}}";
    dump.note(place, `left out ${countOf(unnamed, 'column')} with no known metric in its name; ${advice}`);
  }
  if (unnamed === labels.length) return { end, is: 'data' };
  const { rows } = readTimeTable(source.text, source.file, (legends) => legends.filter((_, at) => labels[at]));
  const pointsOf = (column: number) =>
    rows.flatMap(({ atMs, values }) => (values[column] === undefined ? [] : { atMs, value: values[column] }));
  dump.addSeries(labels.flatMap((found, column) => (found ? { labels: found, points: pointsOf(column), place } : [])));
  return { end, is: 'data' };
};

const FORMS = [dashboardTable, logs, wrappedAnnotation, json, jsonExcerpt, brokenJson, description, yaml, metrics];

function readPart(source: Source, start: number, dump: DumpBuilder): Part {
  for (const form of FORMS) {
    const part = form(source, start, dump);
    if (part) return part;
  }
  const end = source.endOfLine(start);
  return { end, is: isFrame(source.text.slice(start, end)) ? 'frame' : 'unread' };
}

/** Adds all that one file holds, in any mix of forms. False when it holds none of them. */
export function readText(text: string, file: string, dump: DumpBuilder): boolean {
  const source = new Source(plainText(text), file);
  const unread: number[] = [];
  let hasData = false;
  let previous: Part['is'] | undefined;
  for (let next = source.match(NOT_BLANK, 0); next; ) {
    const { end, is } = readPart(source, next.index, dump);
    if (is === 'unread' && previous !== 'unread') unread.push(source.placeAt(next.index).line);
    hasData ||= is === 'data';
    previous = is;
    next = source.match(NOT_BLANK, end);
  }
  if (hasData && unread.length > 0) {
    const more = unread.length > UNREAD_LINES_NAMED ? ` and ${unread.length - UNREAD_LINES_NAMED} more places` : '';
    const lines = `${unread.length > 1 ? 'lines' : 'line'} ${unread.slice(0, UNREAD_LINES_NAMED).join(', ')}${more}`;
    dump.note({ file }, `ignored text that is not an object, annotation or metric, from ${lines}`);
  }
  return hasData;
}
