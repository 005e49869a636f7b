export const MS_PER_UNIT = { s: 1000, ms: 1, us: 0.001, ns: 0.000001 } as const;
export type TimeUnit = keyof typeof MS_PER_UNIT;

/** For each quantity, its names without case, punctuation, unit or statistic. The earlier name wins. */
const NAMES = {
  concurrency:
    'concurrency maxconcurrency requestconcurrency concurrentrequests concurrentusers conc clients users streams batchsize',
  promptTokens:
    'inputtokens prompttokens isl inputsequencelength inputlen inputlength randominputlen promptlen promptlength ' +
    'prompttokencount inputtokencount numinputtokens tokensin input totalinputtokens',
  outputTokens:
    'outputtokens completiontokens generatedtokens osl outputsequencelength outputlen outputlength randomoutputlen ' +
    'outputtokencount numoutputtokens tokensout output totaloutputtokens',
  ttft: 'ttft timetofirsttoken firsttokenlatency firsttoken',
  // vLLM's TPOT is a mean for each request, as ours is. GuideLLM's time per output token counts the first token too.
  gap: 'tpot intertokenlatency itl timeperoutputtoken tokengap gap timebetweentokens tbt',
} as const;
export type BenchmarkField = keyof typeof NAMES;
export const QUANTITIES = Object.keys(NAMES) as BenchmarkField[];

export const EXPECTED_COLUMN: Readonly<Record<BenchmarkField, string>> = {
  concurrency: 'concurrency (such as concurrency or max_concurrency)',
  promptTokens: 'input tokens (such as input_tokens or ISL)',
  outputTokens: 'output tokens (such as output_tokens or OSL)',
  ttft: 'the mean time to first token (such as ttft_ms or mean_ttft_ms)',
  gap: 'the mean token gap (such as tpot_ms or itl_ms)',
};

const CONFIGURATION =
  /^(model(id|name)?|gpus?(type|name|model|count|perpod)?|numgpus|hardware|hw|backend|engine|framework|server|precision|dtype|quantization|[tpd]p(size)?|(tensor|pipeline|data)parallel(ism|size)?)$/;
const UNIT_WORDS: Readonly<Record<TimeUnit, RegExp>> = {
  s: /^(s|secs?|seconds?)$/,
  ms: /^(ms|msecs?|millis|milliseconds?)$/,
  us: /^(us|usecs?|micros|microseconds?)$/,
  ns: /^(ns|nsecs?|nanos|nanoseconds?)$/,
};
const MEAN = /^(mean|avg|average)$/;
const MEDIAN = /^(median|p50)$/;
const FILLER = /^(successful|metrics|in)$/;

export interface BenchmarkColumn {
  readonly position: number;
  readonly header: string;
  readonly unit: TimeUnit | undefined;
  readonly isMedian: boolean;
  /** It holds the sum over a run's requests. */
  readonly isTotal: boolean;
}

export interface Columns {
  /** Best first. Two that are equally good are both listed. */
  readonly candidates: Readonly<Record<BenchmarkField, BenchmarkColumn[]>>;
  /** Where the number of requests of a run is, which totals need. */
  readonly requests: number | undefined;
  /** Where the sheet says what was measured. */
  readonly configuration: number[];
}

function wordsOf(header: string): string[] {
  const spaced = header.replace(/[µμ]/g, 'u').replace(/([a-z])([A-Z])|([A-Z]{2})([A-Z][a-z])/g, '$1$3 $2$4');
  return spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

const unitOf = (word: string) => (Object.keys(UNIT_WORDS) as TimeUnit[]).find((unit) => UNIT_WORDS[unit].test(word));

function bestColumns(headers: readonly string[], quantity: BenchmarkField): BenchmarkColumn[] {
  const names = NAMES[quantity].split(' ');
  const isTime = quantity === 'ttft' || quantity === 'gap';
  const ranked = headers.flatMap((header, position) => {
    const words = wordsOf(header);
    const isQualifier = (word: string) => MEAN.test(word) || MEDIAN.test(word) || (isTime && unitOf(word));
    const core = words.filter((word) => !isQualifier(word));
    const bare = core.filter((word) => !FILLER.test(word)).join('');
    const spellings = [core.join(''), bare, bare.replace(/(per)?tokens?$/, '')];
    const name = spellings.find((spelling) => names.includes(spelling));
    if (name === undefined) return [];
    const isMedian = words.some((word) => MEDIAN.test(word));
    const column = { position, header, unit: words.map(unitOf).find(Boolean), isMedian };
    return { ...column, isTotal: name.startsWith('total'), rank: names.indexOf(name) + (isMedian ? names.length : 0) };
  });
  const best = Math.min(...ranked.map(({ rank }) => rank));
  return ranked.filter(({ rank }) => rank === best);
}

/** What each header of a benchmark's sheet stands for. Other percentiles and unknown columns are passed over. */
export function findColumns(headers: readonly string[]): Columns {
  const names = headers.map((header) => wordsOf(header).join(''));
  const candidates = Object.fromEntries(QUANTITIES.map((quantity) => [quantity, bestColumns(headers, quantity)]));
  return {
    candidates: candidates as Columns['candidates'],
    requests: ['completed', 'numprompts'].map((name) => names.indexOf(name)).find((position) => position >= 0),
    configuration: names.flatMap((name, position) => (CONFIGURATION.test(name) ? position : [])),
  };
}
