import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { finderOf, isObject, listAt, valueAt } from '../../../platform/json.ts';
import { mean } from '../../../platform/numbers.ts';
import { refusal } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { findColumns } from './columns.ts';
import { MAX_RUNS, NoBenchmark, readCells, type Sheet, withoutRemarks } from './sheet.ts';

const MAX_JSON_BYTES = 128 * 2 ** 20;
/** Python writes these bare, which is not JSON. Strings are matched so that they are left alone. */
const PYTHON_NUMBER = /("[^"\\]*(?:\\.[^"\\]*)*")|-?Infinity|NaN/g;

type Run = Record<string, unknown>;

interface ToolReport {
  readonly tool: string;
  /** Under each header, the paths that may hold its value. `$unit` in a header stands for the `unit` beside its `avg`. */
  readonly columns: Readonly<Record<string, string>>;
  /** Paths that only this tool's runs have. */
  readonly mark: string;
  /** The key that its figures are under, if any. */
  readonly within?: string;
  /** Its runs are flat, with a table's names, so their own keys are columns too. */
  readonly isFlat?: true;
  /** Paths of which one is false or 0, or all are absent, where answers were not streamed. */
  readonly streaming: { readonly paths: string; readonly remedy: string };
  readonly isEvenlyPaced?: (run: unknown) => boolean;
}

const firstAt = (run: unknown, paths: string) => finderOf(paths)(run);

/** GenAI-Perf has moved these twice. The last two are AIPerf's. */
const PERF_LOAD = {
  max_concurrency:
    'input_config.perf_analyzer.stimulus.concurrency input_config.concurrency input_config.loadgen.concurrency phase.concurrency',
  request_rate:
    'input_config.perf_analyzer.stimulus.request_rate input_config.request_rate input_config.loadgen.request_rate phase.rate',
};
const isPerfEvenlyPaced = (run: unknown) =>
  !firstAt(run, 'input_config.loadgen input_config.phases') ||
  firstAt(run, 'input_config.loadgen.arrival_pattern input_config.loadgen.request_rate_mode phase.type') === 'constant';

/** AIPerf lists its phases, and its figures are of those that are no warm-up. */
function withPhase(run: unknown, file: string): unknown {
  const [phase, another] = listAt(run, 'input_config', 'phases').filter(
    (each) => firstAt(each, 'kind name') !== 'warmup',
  );
  if (another) throw refusal(file, 'has the means of several phases together, which no one load explains');
  return isObject(run) && phase ? { ...run, phase } : run;
}

const noLoad = (file: string) =>
  refusal(
    file,
    'does not say at what load it was measured; keep it beside the .json that the tool wrote, or in a folder named as the tool names it, such as concurrency16',
  );

const PERF_REPORT: ToolReport = {
  tool: 'GenAI-Perf or AIPerf',
  mark: 'time_to_first_token.avg ttft.avg request_latency.avg error_request_count.avg',
  streaming: {
    paths: 'input_config.endpoint.streaming input_config.streaming time_to_first_token.avg ttft.avg',
    remedy: 'with --streaming',
  },
  isEvenlyPaced: isPerfEvenlyPaced,
  columns: {
    ...PERF_LOAD,
    model:
      'input_config.model_names.0 input_config.model.0 input_config.endpoint.model_names.0 input_config.models.items.0.name',
    endpoints: 'input_config.endpoint.urls.length',
    arrival_pattern: 'input_config.loadgen.arrival_pattern phase.type',
    request_count: 'request_count.avg',
    failed: 'error_request_count.avg',
    input_sequence_length: 'input_sequence_length.avg num_input_token.avg',
    input_sequence_length_std: 'input_sequence_length.std num_input_token.std',
    output_sequence_length: 'output_sequence_length.avg num_output_token.avg',
    output_sequence_length_std: 'output_sequence_length.std num_output_token.std',
    'time_to_first_token ($unit)': 'time_to_first_token.avg ttft.avg',
    'inter_token_latency ($unit)': 'inter_token_latency.avg',
  },
};

const TOOL_REPORTS: readonly ToolReport[] = [
  {
    tool: 'guidellm',
    mark: 'metrics.time_to_first_token_ms',
    streaming: {
      paths: 'config.backend.stream metrics.time_to_first_token_ms.successful.mean',
      remedy: "with the backend's stream set to true",
    },
    isEvenlyPaced: (run) => firstAt(run, 'config.strategy.type_ args.strategy.type_') === 'constant',
    columns: {
      concurrency: 'config.strategy.streams args.strategy.streams metrics.request_concurrency.successful.mean',
      request_rate: 'config.strategy.rate args.strategy.rate',
      model: 'config.backend.model worker.backend_model',
      completed: 'metrics.request_totals.successful request_totals.successful',
      failed: 'metrics.request_totals.errored request_totals.errored',
      incomplete: 'metrics.request_totals.incomplete request_totals.incomplete',
      prompt_token_count: 'metrics.prompt_token_count.successful.mean',
      prompt_token_count_std: 'metrics.prompt_token_count.successful.std_dev',
      output_token_count: 'metrics.output_token_count.successful.mean',
      output_token_count_std: 'metrics.output_token_count.successful.std_dev',
      time_to_first_token_ms: 'metrics.time_to_first_token_ms.successful.mean',
      inter_token_latency_ms: 'metrics.inter_token_latency_ms.successful.mean',
    },
  },
  {
    tool: 'inference-perf',
    // Its summary of all stages has none, and is no run.
    mark: 'load_summary.send_duration',
    streaming: { paths: 'successes.latency.time_to_first_token.mean', remedy: 'with api.streaming: true' },
    columns: {
      concurrency: 'load_summary.concurrency',
      achieved_rate: 'load_summary.achieved_rate',
      requested_rate: 'load_summary.requested_rate',
      completed: 'successes.count',
      failed: 'failures.count',
      prompt_len: 'successes.prompt_len.mean successes.prompt_tokens.mean',
      prompt_len_p10: 'successes.prompt_len.p10 successes.prompt_tokens.p10',
      prompt_len_p90: 'successes.prompt_len.p90 successes.prompt_tokens.p90',
      cached_prompt_tokens: 'successes.prompt_tokens.cached',
      output_len: 'successes.output_len.mean',
      output_len_p10: 'successes.output_len.p10',
      output_len_p90: 'successes.output_len.p90',
      time_to_first_token_s: 'successes.latency.time_to_first_token.mean',
      time_per_output_token_s: 'successes.latency.time_per_output_token.mean',
    },
  },
  PERF_REPORT,
  { ...PERF_REPORT, tool: 'AIPerf 0.1', within: 'records' },
  {
    tool: 'vllm bench serve or bench_serving',
    mark: 'mean_ttft_ms mean_tpot_ms',
    isFlat: true,
    streaming: { paths: 'mean_ttft_ms mean_tpot_ms', remedy: 'without --disable-stream' },
    // SGLang adds what its server or router said of itself.
    columns: {
      dp_size: 'server_info.dp_size',
      replicas: 'server_info.workers_count',
      prefill_replicas: 'server_info.prefill.length',
    },
  },
];

const columnsAt = (run: unknown, columns: ToolReport['columns']): Run =>
  Object.fromEntries(
    Object.entries(columns).map(([header, paths]) => [
      header.replace('$unit', () => String(firstAt(run, paths.replaceAll('.avg', '.unit')) ?? '')),
      firstAt(run, paths),
    ]),
  );

/** The width of the middle 80% of an even spread, in standard deviations. */
const MIDDLE_WIDTH = 0.8 * Math.sqrt(12);

/** Gives a length its standard deviation where the tool has only each request's length, or percentiles. */
function withDeviations(run: Run): Run {
  const deviations: Run = {};
  for (const name of ['input_len', 'prompt_len', 'output_len']) {
    const [each, low, high] = [run[`${name}s`], run[`${name}_p10`], run[`${name}_p90`]];
    if (typeof low === 'number' && typeof high === 'number') deviations[`${name}_std`] = (high - low) / MIDDLE_WIDTH;
    const lengths = Array.isArray(each) ? each.filter((length) => length > 0).map(Number) : [];
    const middle = mean(lengths);
    if (lengths.length > 0)
      deviations[`${name}_std`] = Math.sqrt(mean(lengths.map((length) => (length - middle) ** 2)));
  }
  return { ...run, ...deviations };
}

/** Without streaming, the tools give 0 or next to it. */
const LEAST_TIME = 0.001;

/** Throws where answers of several tokens came whole. A run in which all failed has no answers, and is refused for that. */
function checkStreamed({ file, line, columns, rows }: Sheet, signs: readonly unknown[], remedy: string): void {
  const numberAt = (at = -1) => Number.parseFloat(rows[0]?.cells[at]?.replaceAll(',', '') ?? '');
  const [output] = columns.candidates.outputTokens;
  const tokens = numberAt(output?.position) / (output?.isTotal ? numberAt(columns.extras.requests) : 1);
  const given = signs.filter((sign) => sign !== undefined);
  if (!(tokens > 1) || (given.length > 0 && !given.some((sign) => Number(sign) < LEAST_TIME))) return;
  const message = `has no times of single tokens, since its answers were not streamed; run the benchmark again ${remedy}`;
  throw refusal({ file, line }, message);
}

/** SGLang records how many requests it sent only in its list of errors, if asked to, and in the file's default name. */
function requestsSent(file: string, run: Run): unknown {
  const [, backend, sent, lengths] =
    /^([\w-]+)_[01]\d[0-3]\d_(\d+)_(\d+_\d+|[a-z-]+)\.jsonl$/.exec(basename(file)) ?? [];
  const isDefault =
    backend === run.backend && [`${run.random_input_len}_${run.random_output_len}`, run.dataset_name].includes(lengths);
  return firstAt(run, 'num_prompts errors.length output_lens.length') ?? (isDefault ? sent : undefined);
}

/** These tools name a run's folder after its load, as in `llama-openai-chat-concurrency16`. */
function loadInPath(file: string): Run {
  const last = (pattern: RegExp) => [...resolve(file).matchAll(pattern)].at(-1)?.[1];
  return {
    max_concurrency: last(/concurrency[-_=]?(\d+)/gi),
    request_rate: last(/request[-_]rate[-_=]?(\d+(?:\.\d+)?)/gi),
  };
}

const hasLoad = (run: Run) => (run.max_concurrency ?? run.request_rate) !== undefined;

function sheetOf(file: string, line: number, run: Run): Sheet {
  const cells = Object.entries(withDeviations(run)).filter(([, value]) => ['string', 'number'].includes(typeof value));
  const names = cells.map(([header]) => header);
  const rows = [{ line, cells: cells.map(([, value]) => String(value)) }];
  return { file, delimiter: ',', line, names, columns: findColumns(names), rows };
}

/** One document, or one on each line. */
function readJson(file: string): { line: number; value: unknown }[] {
  const text = withoutRemarks(readTextFile(file, MAX_JSON_BYTES)).replace(
    PYTHON_NUMBER,
    (found, quoted) => quoted ?? `"${found}"`,
  );
  const isLines = /^\s*\{.*\}\s*\{/.test(text);
  return (isLines ? text.split(/\r\n?|\n/) : [text]).flatMap((part, index) => {
    try {
      return part.trim() === '' ? [] : { line: index + 1, value: JSON.parse(part) as unknown };
    } catch {
      throw refusal({ file, line: index + 1 }, 'is not valid JSON, or is cut short');
    }
  });
}

function sheetOfReport(file: string, line: number, run: Run, report: ToolReport): Sheet {
  const cells = {
    ...columnsAt(run, report.columns),
    arrivals: report.isEvenlyPaced?.(run) ? 'constant' : undefined,
    ...(report.isFlat && { ...run, num_prompts: requestsSent(file, run) }),
  };
  const needsLoad = 'max_concurrency' in report.columns && !hasLoad(cells);
  const load = needsLoad ? loadInPath(file) : {};
  const sheet = sheetOf(file, line, { ...cells, ...load });
  const signs = report.streaming.paths.split(' ').map((path) => firstAt(run, path));
  checkStreamed(sheet, signs, report.streaming.remedy);
  if (needsLoad && !hasLoad(load)) throw noLoad(file);
  return { ...sheet, isOfTool: true };
}

/** A sheet for each run. */
export function readJsonReport(file: string): Sheet[] {
  const runs = readJson(file).flatMap(({ line, value }) =>
    [valueAt(value, 'benchmarks') ?? value].flat().map((run) => ({ line, run: withPhase(run, file) })),
  );
  const sheets = runs.slice(0, MAX_RUNS + 1).map(({ line, run }) => {
    const own = isObject(run) ? run : {};
    for (const report of TOOL_REPORTS) {
      const figures = report.within ? own[report.within] : own;
      if (isObject(figures) && firstAt(figures, report.mark) !== undefined)
        return sheetOfReport(file, line, { ...own, ...figures }, report);
    }
    return sheetOf(file, line, own);
  });
  if (!sheets.some(({ columns, isOfTool }) => isOfTool || columns.candidates.ttft.length > 0)) {
    const tools = 'vllm bench serve, bench_serving, GenAI-Perf, AIPerf, guidellm or inference-perf';
    throw new NoBenchmark([{ file, message: `holds no run of ${tools} with a mean time to first token` }]);
  }
  if (runs.length > MAX_RUNS) throw refusal(file, `has over ${MAX_RUNS} runs`);
  return sheets;
}

/** The CSV of GenAI-Perf and AIPerf: one run, with a row for each metric and no word of its load. */
export function readMetricRows(file: string, delimiter: string): Sheet {
  const [head, ...rows] = readCells(file, delimiter);
  const statistics = head?.cells.map((cell) => cell.toLowerCase()) ?? [];
  const run: Run = {};
  for (const { cells } of rows) {
    run[cells[0] as string] = cells[1];
    run[`${cells[0]} std`] = cells[statistics.indexOf('std')];
  }
  const twin = file.replace(/\.\w+$/, '.json');
  const settings = twin !== file && existsSync(twin) ? withPhase(readJson(twin)[0]?.value, twin) : undefined;
  const load = [columnsAt(settings, PERF_LOAD), loadInPath(file)].find(hasLoad);
  const isEven = settings ? isPerfEvenlyPaced(settings) : !/aiperf/i.test(file);
  const sheet = sheetOf(file, 1, { ...run, ...load, arrivals: isEven ? 'constant' : undefined });
  const signs = sheet.columns.candidates.ttft.map(() => true);
  checkStreamed(sheet, signs, PERF_REPORT.streaming.remedy);
  if (!load) throw noLoad(file);
  return { ...sheet, delimiter };
}
