import { listOf, unknownWord } from '../../../platform/wording.ts';
import type { TimeUnit } from '../tables/times.ts';

/** What the user says of a file. Plain JSON. */
export interface TraceOptions {
  readonly columns?: Readonly<Partial<Record<Role, string | undefined>>> | undefined;
  readonly timeUnit?: TimeUnit | undefined;
}

export interface TraceFormat {
  readonly name: string;
  /** The time, the prompt tokens and the output tokens. */
  readonly columns: readonly [string, string, string];
  /** These tell it from a later format with the same columns. */
  readonly marks?: readonly string[];
  /** Not read, but a row that ends before one of them has lost a cell. */
  readonly otherColumns?: readonly string[];
  /** Of its numbers. Absent where it holds dates or Unix times. */
  readonly timeUnit?: TimeUnit;
  /** The tokens that each of its `hash_ids` stands for. */
  readonly blockTokens?: number;
  /** The column that names a request's conversation, where the file has one. */
  readonly session?: string | undefined;
  /** A column that may say how many requests a row sums up. */
  readonly count?: string | undefined;
  /** Lines between its rows that are no requests. */
  readonly noise?: RegExp;
}

/** The time, the prompt tokens and the output tokens, as they are written. */
export type Cells = readonly [string, string, string];

/** The rows of a trace file as text, whether it is a table or JSON. */
export interface Records {
  readonly format: TraceFormat;
  readonly hasHashes: boolean;
  /** Where the last record began. */
  readonly lineNumber: number;
  /** Whether the kind of file makes a point the decimal mark, unless its numbers show otherwise. */
  readonly impliesDecimalPoint: boolean;
  readonly notes?: readonly string[];
  /** May reuse the array. Throws `BadRow`, and can go on afterwards. */
  next(): Cells | undefined;
  /** Another column of the last record. Undefined where it has none. */
  extra(column: string): unknown;
  /** Why the last record was no load, if it says so. */
  unserved(): Unserved | undefined;
  close(): void;
}

export const HASH_COLUMN = 'hash_ids';
export const PARENT_COLUMN = 'parent_chat_id';

const TRACE_FORMATS: readonly TraceFormat[] = [
  // The files of 2023 and 2024 differ only in how they spell a date.
  { name: 'azure', columns: ['TIMESTAMP', 'ContextTokens', 'GeneratedTokens'] },
  {
    name: 'burstgpt',
    columns: ['Timestamp', 'Request tokens', 'Response tokens'],
    otherColumns: ['Model', 'Total tokens', 'Log Type'],
    timeUnit: 's',
  },
  {
    name: 'bailian',
    columns: ['timestamp', 'input_length', 'output_length'],
    marks: ['chat_id', PARENT_COLUMN],
    timeUnit: 's',
    blockTokens: 16,
  },
  { name: 'mooncake', columns: ['timestamp', 'input_length', 'output_length'], timeUnit: 'ms', blockTokens: 512 },
  { name: 'litellm', columns: ['startTime', 'prompt_tokens', 'completion_tokens'], marks: ['call_type'] },
  {
    name: 'envoy-ai-gateway',
    columns: ['start_time', 'gen_ai.usage.input_tokens', 'gen_ai.usage.output_tokens'],
    noise: /^\[\d{4}-/,
  },
  { name: 'aiperf', columns: ['request_start_ns', 'input_sequence_length', 'output_sequence_length'], timeUnit: 'ns' },
  { name: 'aiperf', columns: ['timestamp_ns', 'input_sequence_length', 'output_sequence_length'], timeUnit: 'ns' },
  { name: 'aibrix', columns: ['timestamp', 'prompt_length', 'output_length'], marks: ['requests'], timeUnit: 'ms' },
];

/** How a log of any format marks a row that may have token counts, and yet had no model generate them. */
export interface Unserved {
  readonly reason: string;
  readonly column: RegExp;
  readonly value: RegExp;
  /** Its names that mean the same deep inside a JSON record. */
  readonly nested?: RegExp;
}

export const CACHED: Unserved = {
  reason: "answered from a gateway's cache",
  // LiteLLM, Cloudflare, Kong, Portkey, Helicone and nginx
  column:
    /^(cache.?hit|(is.?)?cached|from.?cache|(upstream.|cf.aig.|ai.proxy.cache.)?cache.?status|(x|helicone).cache)$/i,
  nested: /^cache_?(hit|status)$/i,
  value: /^(true|t|yes|1(\.0)?|(semantic.)?hit\b.*)$/i,
};

export const REFUSED: Unserved = {
  reason: 'refused with a status of 4xx',
  column: /^((http|response).?)?(status|status.?code)$|^response.?code$/i,
  // With 408 and 499, the client stopped waiting for a model that was at work.
  value: /^4(?!08|99)\d\d$/,
};

export const UNSERVED: readonly Unserved[] = [
  CACHED,
  {
    // LiteLLM logs the usage of a whole batch, or of a stored answer, again when it is fetched.
    reason: 'of calls that generate no text, such as embeddings',
    column: /^call.?type$/i,
    value: /^a?(embeddings?|rerank|moderation|(create|retrieve)_batch|get_responses|call_mcp_tool)$/,
  },
  {
    reason: 'of steps that generate no text, such as tools',
    column: /^(gen_ai.operation.name|openinference.span.kind)$/,
    value: /^(embeddings?|reranker|retrie\w+|(execute_)?tool|(\w+_)?agent|chain)$/i,
  },
  REFUSED,
];

const words = (text: string) => text.split(/\s+/);
const TIME_WORDS =
  words(`timestamp start_time arrival_time arrived_at request_time received_at started_at created_at created
  datetime ts time date arrival offset request_start`);
/** `request_time` or `time_ms` is as often how long a request took, so any other name for the time comes first. */
const MAY_BE_DURATION = /^((request_)?time_(s|sec|seconds|ms|us|ns)|request_time)$/;
const TIME_NAMES = TIME_WORDS.flatMap((word) =>
  words(' _utc _s _sec _seconds _ms _us _ns _unix_nano').map((unit) => word + unit),
);

/** For any other file. Of several that it has, the first counts. */
export const USUAL_NAMES = {
  time: TIME_NAMES.toSorted((a, b) => Number(MAY_BE_DURATION.test(a)) - Number(MAY_BE_DURATION.test(b))),
  promptTokens: words(`prompt_tokens input_tokens input_length prompt_length input_len prompt_len num_prompt_tokens
    num_input_tokens num_prefill_tokens context_tokens request_tokens tokens_in input_token_count llm_input_token
    genai_tokens_input gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens usage.prompt_tokens usage.input_tokens isl
    input_sequence_length llm.token_count.prompt llm.usage.prompt_tokens ai.usage.promptTokens ai.usage.inputTokens`),
  outputTokens: words(`completion_tokens output_tokens output_length completion_length output_len num_output_tokens
    num_decode_tokens generated_tokens generation_tokens response_tokens tokens_out output_token_count llm_output_token
    genai_tokens_output gen_ai.usage.output_tokens gen_ai.usage.completion_tokens usage.completion_tokens
    usage.output_tokens osl output_sequence_length llm.token_count.completion llm.usage.completion_tokens
    ai.usage.completionTokens ai.usage.outputTokens`),
  session: words('session_id conversation_id chat_id thread_id session conversation gen_ai.conversation.id session.id'),
};

const COUNT_NAMES = words('requests request_count num_requests num_model_requests api_requests total_requests count');

const ROLES = {
  time: 'the time',
  promptTokens: 'the prompt tokens',
  outputTokens: 'the output tokens',
  session: 'the conversation',
};
export type Role = keyof typeof ROLES;
const NEEDED = ['time', 'promptTokens', 'outputTokens'] as const;

/** A column's name without its case, spaces and punctuation. */
export function plainName(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** The format of a file with these columns, or else what it lacks. In JSON, an outer key wins over a nested one. */
export function formatOf(
  names: readonly string[],
  { columns = {} }: TraceOptions,
  depthOf: (name: string) => number = () => 0,
): { format?: TraceFormat; missing: Role[] } {
  const written = new Map(names.map((name) => [plainName(name), name]));
  const has = (name: string) => written.has(plainName(name));
  const find = (role: Role) => {
    const own = columns[role];
    // A key inside a JSON object is named by its path.
    if (own !== undefined) return has(own) || has(own.replace(/.*\./, '')) ? own : undefined;
    const [usual] = USUAL_NAMES[role].filter(has).sort((a, b) => depthOf(a) - depthOf(b));
    return usual && written.get(plainName(usual));
  };
  const found = NEEDED.map(find);
  const session = find('session');
  const missing = [...NEEDED, ...(columns.session ? (['session'] as const) : [])].filter((role) => !find(role));
  if (missing.length > 0) return { missing };
  const isNamed = NEEDED.some((role) => columns[role] !== undefined);
  const known = TRACE_FORMATS.find(({ columns, marks = [] }) => !isNamed && [...columns, ...marks].every(has));
  const unit = /[_ (-](s|sec|seconds|ms|us|ns)\)?$/i
    .exec(found[0] as string)?.[1]
    ?.toLowerCase()
    .replace(/^sec.*/, 's');
  const plain = { name: 'plain', columns: found as [string, string, string], timeUnit: unit as TimeUnit | undefined };
  return { format: { ...(known ?? plain), session, count: COUNT_NAMES.find(has) }, missing };
}

/** Why a file that lacks these is in no format. */
export function describeMissing(roles: readonly Role[], names: readonly string[], { columns = {} }: TraceOptions) {
  const misnamed = roles.map((role) => columns[role]).find((name) => name !== undefined);
  if (misnamed !== undefined) return unknownWord('column', misnamed, names);
  const lacks = roles.map((role) => `${ROLES[role]} (such as ${USUAL_NAMES[role][0]})`);
  return `has no column for ${listOf(lacks)}; name yours with columns: {${roles.map((role) => `${role}: NAME`).join(', ')}}`;
}
