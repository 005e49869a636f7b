export const MS_PER_UNIT = { s: 1000, ms: 1, us: 0.001, ns: 0.000001 } as const;
export type TimeUnit = keyof typeof MS_PER_UNIT;

/** For each quantity, its names without case, punctuation, unit or statistic. The earlier name wins: a measured length before the one asked for. */
const NAMES = {
  concurrency:
    'maxconcurrency concurrency requestconcurrency concurrentrequests concurrentusers conc clients users streams batchsize',
  promptTokens:
    'totalinputtokens inputsequencelength prompttokencount inputtokencount inputtokens prompttokens isl inputlen ' +
    'inputlength promptlen promptlength numinputtokens tokensin input randominputlen',
  outputTokens:
    'totaloutputtokens outputsequencelength outputtokencount outputtokens completiontokens generatedtokens osl ' +
    'outputlen outputlength numoutputtokens tokensout output randomoutputlen',
  ttft: 'ttft timetofirsttoken firsttokenlatency firsttoken',
  // vLLM's TPOT is a mean for each request, as ours is. GuideLLM's time per output token counts the first token too.
  gap: 'tpot intertokenlatency itl timeperoutputtoken tokengap gap timebetweentokens tbt',
} as const;
export type BenchmarkField = keyof typeof NAMES;
export const QUANTITIES = Object.keys(NAMES) as BenchmarkField[];

export const EXPECTED_COLUMN: Readonly<Record<BenchmarkField, string>> = {
  concurrency: 'the load (such as concurrency or request_rate)',
  promptTokens: 'input tokens (such as input_tokens or ISL, or give --prompt-tokens)',
  outputTokens: 'output tokens (such as output_tokens or OSL, or give --output-tokens)',
  ttft: 'the mean time to first token (such as ttft_ms or mean_ttft_ms)',
  gap: 'the mean ITL (such as tpot_ms or itl_ms)',
};

const COMPLETED = `completed requestcount requestcountrequests requestcountcount successful successes successfulrequests
  completedrequests numcompletedrequests`.split(/\s+/);
const SENT = ['numprompts', 'totalrequests', 'numrequests'];

/** Columns that a sheet may lack. */
const EXTRAS = {
  requests: [...COMPLETED, ...SENT],
  completed: COMPLETED,
  sent: [...SENT, 'requests', 'sent', 'requestssent'],
  rate: ['achievedrate', 'requestrate', 'requestedrate', 'targetqps'],
  requestedRate: ['requestedrate'],
  arrivals: ['arrivals'],
  failed: `failed failures errors errored failedrequests erroredrequests numerrors numbererrors numfailed errorcount
    errorrequestcount errorrequestcountrequests`.split(/\s+/),
  failedShare: ['errorrate', 'failurerate', 'failrate'],
  completedShare: ['successrate'],
  unfinished: ['incomplete'],
  rangeRatio: ['randomrangeratio', 'rangeratio'],
  nominalPrompt: ['randominputlen'],
};
/** `Errors (%)` and `success_pct` are rates, not counts. */
const IN_PERCENT = /^(error|fail|success)[a-z]*[ _(]*(%|pct|percent)/i;
const DEVIATION = /\b(std ?dev|stdev|std)\b/;

const CONFIGURATION =
  /^(model(id|name)?|gpus?(type|name|model|count|perpod)?|numgpus|hardware|hw|backend|engine|framework|server|precision|dtype|quantization|[tpd]p(size)?|(tensor|pipeline|data)parallel(ism|size)?)$/;
/** `workers` alone are as often the client's. */
const PODS =
  /^(?!max|min)\w*replica(s|count)$|^(n|num|numberof)?(pods|instances|servers|endpoints)$|^(pod|instance|server)count$|^(num)?(decode|prefill)(num)?(pods|workers|instances)$/;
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
  readonly extras: Readonly<Partial<Record<keyof typeof EXTRAS, number>>>;
  /** Where the standard deviations of the lengths are. */
  readonly deviations: Readonly<Record<'promptTokens' | 'outputTokens', number | undefined>>;
  /** Where the sheet says what was measured. */
  readonly configuration: number[];
  /** Where it says how many pods shared the load. `prefill` ones leave the decoding to others. */
  readonly pods: readonly { readonly position: number; readonly isPrefill: boolean }[];
}

function wordsOf(header: string): string[] {
  const spaced = header.replace(/[µμ]/g, 'u').replace(/([a-z])([A-Z])|([A-Z]{2})([A-Z][a-z])/g, '$1$3 $2$4');
  return spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

const unitOf = (word: string) => (Object.keys(UNIT_WORDS) as TimeUnit[]).find((unit) => UNIT_WORDS[unit].test(word));

function bestColumns(headers: readonly string[], quantity: BenchmarkField, hasCount = false): BenchmarkColumn[] {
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
    const isTotal = name.startsWith('total');
    const isLastResort = isMedian || (isTotal && !hasCount);
    return { ...column, isTotal, rank: names.indexOf(name) + (isLastResort ? names.length : 0) };
  });
  const best = Math.min(...ranked.map(({ rank }) => rank));
  return ranked.filter(({ rank }) => rank === best);
}

/** What each header of a benchmark's sheet stands for. Other percentiles and unknown columns are ignored. */
export function findColumns(headers: readonly string[]): Columns {
  const names = headers.map((header) => wordsOf(header.replace(IN_PERCENT, '$1 rate')).join(''));
  const positionOf = (known: string[]) => known.map((name) => names.indexOf(name)).find((position) => position >= 0);
  const extras = Object.fromEntries(Object.entries(EXTRAS).map(([extra, known]) => [extra, positionOf(known)]));
  const hasCount = extras.requests !== undefined;
  const candidates = Object.fromEntries(
    QUANTITIES.map((quantity) => [quantity, bestColumns(headers, quantity, hasCount)]),
  );
  const deviating = headers
    .map((header) => wordsOf(header).join(' '))
    .map((words) => (DEVIATION.test(words) ? words.replace(DEVIATION, '') : ''));
  return {
    candidates: candidates as Columns['candidates'],
    extras,
    deviations: {
      promptTokens: bestColumns(deviating, 'promptTokens')[0]?.position,
      outputTokens: bestColumns(deviating, 'outputTokens')[0]?.position,
    },
    pods: names.flatMap((name, position) =>
      PODS.test(name) ? { position, isPrefill: /prefill|^preplicas/.test(name) } : [],
    ),
    configuration: names.flatMap((name, position) => (CONFIGURATION.test(name) ? position : [])),
  };
}
