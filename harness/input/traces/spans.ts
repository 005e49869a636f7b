import { finderOf, isObject, type JsonObject, listAt, valueAt } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import { plainCountOf } from '../../../platform/wording.ts';
import type { TimeUnit } from '../tables/times.ts';
import {
  type Cells,
  describeMissing,
  type Records,
  type Role,
  type TraceFormat,
  type TraceOptions,
  type Unserved,
  USUAL_NAMES,
} from './formats.ts';
import { type JsonItem, unservedIn } from './json-records.ts';

/** Which spans are requests depends on those around them, so all are held. */
const MAX_SPANS = 2_000_000;
const MAX_DEPTH = 12;

/** A tracer's export. Its items may stand at any depth, and have their attributes as a map or a list of `{key, value}`. */
interface SpanFormat {
  readonly name: string;
  /** In the start of the file. */
  readonly mark: RegExp;
  readonly attributes: string;
  /** The paths to an item's time, and to its ids. */
  readonly time: string;
  readonly timeUnit?: TimeUnit;
  readonly ids?: readonly [trace: string, span: string, parent: string];
}

export const SPAN_FORMATS: readonly SpanFormat[] = [
  {
    name: 'otlp-logs',
    mark: /"resource_?logs"\s*:/i,
    attributes: 'attributes',
    time: 'timeUnixNano time_unix_nano observedTimeUnixNano observed_time_unix_nano',
    timeUnit: 'ns',
  },
  {
    name: 'otlp-spans',
    mark: /"(resource|scope)_?spans"\s*:|"attributes"\s*:\s*\[\s*\{\s*"key"\s*:\s*"[^"]*",\s*"value"\s*:\s*\{/i,
    attributes: 'attributes',
    time: 'startTimeUnixNano start_time_unix_nano',
    timeUnit: 'ns',
    ids: ['traceId trace_id', 'spanId span_id', 'parentSpanId parent_span_id'],
  },
  {
    // As OpenTelemetry's Python SDK prints them, and inference-perf keeps them.
    name: 'spans',
    mark: /^(?=.*"kind":)(?=.*"start_time":)(?=.*"parent(_span)?_id":).*"attributes":\s*\{/s,
    attributes: 'attributes',
    time: 'start_time',
    ids: ['context.trace_id trace_id', 'context.span_id span_id', 'parent_id parent_span_id'],
  },
  {
    name: 'jaeger-spans',
    mark: /"spans"\s*:\s*\[\s*\{[^{}]*"spanID"/,
    attributes: 'tags',
    time: 'startTime',
    timeUnit: 'us',
    ids: ['traceID', 'spanID', 'references.0.spanID parentSpanID'],
  },
];

/** These show a call to a model where a span has no counts. */
const MODEL_NAMES = ['gen_ai.request.model', 'llm.model_name', 'gen_ai.request.id'];
/** A name from a convention comes before one that a program made up. */
const conventionsFirst = (names: readonly string[]) =>
  names.toSorted((a, b) => Number(b.includes('.')) - Number(a.includes('.')));

/** A span of a call to a model. Its ids are empty where it has none. */
interface Call {
  readonly line: number;
  readonly trace: string;
  readonly id: string;
  /** Spans from one place in one program share this. */
  readonly origin: string;
  readonly cells: Cells;
  readonly session: string;
  readonly unserved: Unserved | undefined;
}

/** The objects in which `find` finds something. */
function itemsIn(value: unknown, find: (item: unknown) => unknown, depth = 0): unknown[] {
  if (depth > MAX_DEPTH || typeof value !== 'object' || value === null) return [];
  return find(value) === undefined ? Object.values(value).flatMap((inner) => itemsIn(inner, find, depth + 1)) : [value];
}

/** OTLP wraps each value, as in `{"intValue": "300"}`. */
function attributesOf(span: unknown, key: string): JsonObject {
  const written = valueAt(span, key);
  if (isObject(written)) return written;
  const attributes: JsonObject = {};
  for (const { key: name, value } of listAt(span, key).filter(isObject))
    if (typeof name === 'string' && name !== '__proto__')
      attributes[name] = isObject(value) ? Object.values(value)[0] : value;
  return attributes;
}

const textOf = (value: unknown) => (typeof value === 'object' && value ? JSON.stringify(value) : String(value ?? ''));

/** For the attribute that has the earliest of these names. */
function attributeFinder(names: readonly string[]): (attributes: JsonObject) => string {
  const ranks = new Map(names.map((name, rank) => [name, rank]));
  return (attributes) => {
    let best = Infinity;
    for (const name in attributes) best = Math.min(best, ranks.get(name) ?? Infinity);
    return best < Infinity ? textOf(attributes[names[best] as string]) : '';
  };
}

function readCalls(file: string, format: SpanFormat, batches: Iterable<JsonItem>, options: TraceOptions) {
  const [calls, parents, seenNames] = [[] as Call[], new Map<string, string>(), new Set<string>()];
  const { columns = {} } = options;
  const named = (role: Role) => attributeFinder(columns[role] ? [columns[role]] : conventionsFirst(USUAL_NAMES[role]));
  const [promptOf, outputOf, sessionOf] = [named('promptTokens'), named('outputTokens'), named('session')];
  const [timeOf, nameOf] = [finderOf(columns.time ?? format.time), finderOf('name operationName')];
  const idFinders = (format.ids ?? []).map(finderOf);
  const markOfItem = finderOf(`${format.time} ${format.ids?.[1] ?? 'body'}`);
  let spans = 0;
  for (const { line, value, fault } of batches) {
    if (fault) throw refusal({ file, line }, fault);
    for (const span of itemsIn(value, markOfItem)) {
      if (++spans > MAX_SPANS) throw refusal(file, `has over ${MAX_SPANS} spans; export a shorter time`);
      const [trace = '', own, parent] = idFinders.map((find) => textOf(find(span)));
      const id = own ? trace + own : '';
      if (id && parent) parents.set(id, trace + parent);
      const attributes = attributesOf(span, format.attributes);
      if (calls.length === 0) for (const name in attributes) seenNames.add(name);
      const [prompt, output] = [promptOf(attributes), outputOf(attributes)];
      if (!prompt && !output && !MODEL_NAMES.some((name) => name in attributes)) continue;
      calls.push({
        line,
        trace,
        id,
        origin: `${textOf(nameOf(span))} ${textOf(valueAt(span, 'kind'))}`,
        cells: [textOf((columns.time && attributes[columns.time]) ?? timeOf(span)), prompt, output],
        session: sessionOf(attributes),
        unserved: unservedIn(attributes),
      });
    }
  }
  const missing = (['promptTokens', 'outputTokens'] as const).filter(
    (_, at) => !calls.some(({ cells }) => cells[at + 1]),
  );
  if (missing.length === 0) return { calls, parents, spans };
  const message = `has no span with attributes that count tokens, such as gen_ai.usage.input_tokens and gen_ai.usage.output_tokens; name yours with columns`;
  throw refusal(file, options.columns ? describeMissing(missing, [...seenNames], options) : message);
}

/**
 * An agent, its client library, a gateway and the server may each trace one request, with its counts. Only the innermost
 * span is kept. Where the links between them are lost, they still share a trace and both counts.
 */
function onePerRequest(calls: readonly Call[], parents: ReadonlyMap<string, string>): Call[] {
  const isCounted = ({ cells, unserved }: Call) => Number(cells[2]) > 0 && !unserved;
  const [passed, countedTraces, origins] = [new Set<string>(), new Set<string>(), new Map<string, string>()];
  for (const { id, trace } of calls.filter(isCounted)) {
    if (trace) countedTraces.add(trace);
    for (let outer = parents.get(id); outer && !passed.has(outer); outer = parents.get(outer)) passed.add(outer);
  }
  return calls.filter((call) => {
    const { id, trace, origin, cells } = call;
    if (passed.has(id)) return false;
    // An exporter that retries sends a span twice.
    if (id) passed.add(id);
    if (!isCounted(call)) return !countedTraces.has(trace);
    const twin = `${trace} ${cells[1]} ${cells[2]}`;
    if (trace && !origins.has(twin)) origins.set(twin, origin);
    return (origins.get(twin) ?? origin) === origin;
  });
}

/** Reads all of a tracer's spans, and gives a way to go through the requests among them. Throws `InputError`. */
export function readSpans(file: string, spanFormat: SpanFormat, batches: Iterable<JsonItem>, options: TraceOptions) {
  const { calls, parents, spans } = readCalls(file, spanFormat, batches, options);
  const requests = onePerRequest(calls, parents);
  const others = spans - requests.length;
  const notes =
    others > 0
      ? [`skipped ${plainCountOf(others, 'span')} of no call to a model, or of one that another span records`]
      : [];
  const time = options.columns?.time;
  const format: TraceFormat = {
    name: spanFormat.name,
    columns: [time ?? spanFormat.time.replace(/ .*/, ''), 'prompt tokens', 'output tokens'],
    timeUnit: time ? undefined : spanFormat.timeUnit,
    session: 'session',
  };
  return (): Records => {
    let at = -1;
    return {
      format,
      notes,
      hasHashes: false,
      impliesDecimalPoint: true,
      get lineNumber() {
        return requests[at]?.line ?? 0;
      },
      next: () => requests[++at]?.cells,
      extra: (column) => (column === 'session' ? requests[at]?.session : undefined),
      unserved: () => requests[at]?.unserved,
      close() {},
    };
  };
}
