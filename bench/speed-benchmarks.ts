import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serverProfileOf } from '../harness/input/scenario/models/calibrated-pod.ts';
import { replayClosedLoop } from '../harness/tools/calibrate/closed-loop.ts';
import { packagePath } from '../platform/installation.ts';
import { sharedPath } from '../testing/shared.ts';
import type { Prefix } from './blis.ts';
import { writeLargeDump } from './large-dump.ts';
import { measure, type Usage } from './measure.ts';

export interface Target {
  readonly what: string;
  readonly value: number;
  readonly atMost?: number;
  readonly atLeast?: number;
}

export interface Benchmark {
  readonly name: string;
  readonly runs: number;
  args(): string[];
  /** A run whose CPU time is taken off. */
  baseline?(): string[];
  /** Than the release, in CPU time. Without it the release is not run, as for a job that it cannot do. */
  readonly timesAsFast?: number;
  /** For `--blis`, in requests a CPU second. */
  readonly blis?: { readonly timesAsFast: number; readonly prefix?: Prefix };
  /** `speed` gives the figures of the speed workload, to compare with. */
  targets?(usage: Usage, speed: () => Usage): Target[];
}

const WORKLOAD = packagePath('bench/speed-workload.yaml');
/** Level with the release, within the noise of a run. */
const NO_SLOWER = 0.9;
const TRACE_ROWS = 17_000_000;

const workload = (...settings: string[]) => ['run', WORKLOAD, ...settings.flatMap((setting) => ['--set', setting])];
const mib = (atMost: number) => (usage: Usage) => [{ what: 'MiB', value: usage.peakMib, atMost }];
const costPerRequest = ({ cpuMs, requests }: Usage) => cpuMs / requests;

export const SPEED: Benchmark = {
  name: 'speed',
  runs: 5,
  args: () => workload(),
  timesAsFast: 1.35,
  blis: { timesAsFast: 150 },
  targets: mib(200),
};

/** Half of each prompt is one of this many prefixes. */
const PREFIX = { tokens: 256, groups: 16 };

const PREFIXES: Benchmark = {
  name: 'prefixes',
  runs: 3,
  args: () => [
    ...workload(
      'backends[0].prefixCaching=true',
      `load[0].sharedPrefix=${JSON.stringify(PREFIX)}`,
      'expect=[{check: cache-hits, min: 40}]',
    ),
    ...['--policy', 'endpoint-picker'],
  ],
  blis: { timesAsFast: 40, prefix: PREFIX },
  targets: mib(300),
};

/** `pods` pods at the speed workload's load for each, behind a Dynamo frontend with these keys if there are any. */
function pool(pods: number, seconds: number, frontend?: string, ...settings: string[]): string[] {
  const workers = (name: string, pods: number) =>
    `{name: ${name}, pods: ${pods}, server: vllm, model: llama-3.1-8b, gpu: h100, prefixCaching: true}`;
  const backends = frontend
    ? [`{name: llama, pods: 1, server: dynamo, workers: decode, ${frontend}}`, workers('decode', pods)]
    : [workers('llama', pods)];
  if (frontend?.includes('prefill')) backends.push(workers('prefill', pods / 2));
  return workload(
    `duration=${seconds}s`,
    `backends=[${backends}]`,
    `load[0].rate=${20 * pods}`,
    'expect=[]',
    ...settings,
  );
}

const ROUTING: readonly Benchmark[] = [
  { name: 'dynamo-kv', runs: 3, args: () => pool(8, 4000, 'router: kv'), timesAsFast: 2 },
  { name: 'dynamo-prefill', runs: 3, args: () => pool(8, 4000, 'prefillWorkers: prefill'), timesAsFast: 2 },
  ...Object.entries({
    picker: (pods: number) => [...pool(pods, 30), '--policy', 'endpoint-picker'],
    kv: (pods: number) => pool(pods, 30, 'router: kv'),
  }).map(([router, args]) => ({
    name: `${router}-1000-pods`,
    runs: 1,
    args: () => args(1000),
    targets: ({ cpuMs }: Usage) => [{ what: 'times 100 pods', value: cpuMs / measure(args(100)).cpuMs, atMost: 12 }],
  })),
];

const quietDay = (check: string) =>
  workload('duration=1d', 'backends[0].pods=2', 'load[0].rate=1', `expect=[${check}]`);

const tuneDay = (...settings: string[]) => [
  ...['tune', 'examples/tuning/daily-curve.yaml', '--workers', '1'],
  ...settings.flatMap((setting) => ['--set', setting]),
];

export const BENCHMARKS: readonly Benchmark[] = [
  { name: 'start-up', runs: 5, args: () => ['--version'], timesAsFast: NO_SLOWER },
  { name: 'slow-pod', runs: 5, args: () => ['run', sharedPath('examples/slow-pod.yaml')], timesAsFast: NO_SLOWER },
  { name: 'azure-hour', runs: 5, args: () => ['run', sharedPath('examples/azure-hour.yaml')], timesAsFast: NO_SLOWER },
  { name: 'library', runs: 1, args: () => ['run', '--library'] },
  SPEED,
  {
    // The policy that BLIS runs.
    name: 'round-robin',
    runs: 5,
    args: () => workload('analyzer=none', 'expect=[{check: ttft, percentile: 99, max: 1s}]'),
    timesAsFast: NO_SLOWER,
    blis: { timesAsFast: 150 },
  },
  PREFIXES,
  ...ROUTING,
  {
    name: 'cycle',
    runs: 9,
    args: () => workload('load[0].rate=20', 'expect=[]'),
    baseline: () => workload('load[0].rate=20', 'expect=[]', 'analyzer.schedule=1d'),
    timesAsFast: 3,
  },
  {
    name: 'script',
    runs: 3,
    args: () => ['run', packagePath('examples/scripts/prometheus.yaml'), '--set', 'duration=20m'],
    baseline: () => ['run', packagePath('examples/scripts/prometheus.yaml')],
    timesAsFast: 4,
  },
  { name: 'tune-overloaded', runs: 1, args: () => tuneDay(), timesAsFast: 3 },
  { name: 'tune-calm', runs: 1, args: () => tuneDay('backends[0].pods=3', 'duration=2h'), timesAsFast: 3 },
  {
    name: 'promql-day',
    runs: 1,
    args: () => quietDay('{check: promql, query: "max_over_time(vllm:num_requests_running[1d])", max: 100}'),
    targets: ({ cpuMs }) => [{ what: 'times the run alone', value: cpuMs / measure(quietDay('')).cpuMs, atMost: 2 }],
  },
  {
    name: 'ten-times',
    runs: 1,
    args: () => workload('duration=60300s'),
    targets: (usage, speed) => [
      { what: 'times the time', value: usage.cpuMs / speed().cpuMs, atMost: 11 },
      { what: 'times the memory', value: usage.peakMib / speed().peakMib, atMost: 1.5 },
    ],
  },
  {
    name: '1000-pods',
    runs: 1,
    args: () => workload('duration=10m', 'backends[0].pods=1000', 'load[0].rate=20750'),
    targets: (usage, speed) => [
      { what: 'MiB', value: usage.peakMib, atMost: 1024 },
      { what: 'times the cost a request', value: costPerRequest(usage) / costPerRequest(speed()), atMost: 3 },
    ],
  },
  {
    name: 'long-sessions',
    runs: 1,
    args: () => ['run', sharedPath('cases/slow/long-sessions.yaml')],
    targets: mib(300),
  },
  {
    name: 'long-trace',
    runs: 1,
    args: () => ['run', writeLongTrace()],
    targets: (usage) => [
      { what: 'requests', value: usage.requests, atLeast: TRACE_ROWS },
      { what: 'MiB', value: usage.peakMib, atMost: 300 },
    ],
  },
  { name: 'calibrate', runs: 1, args: () => ['calibrate', writeSweep()], timesAsFast: 3 },
  { name: 'init', runs: 1, args: () => ['init', sharedPath('cases/slow/routes-50.yaml')], timesAsFast: 8 },
  {
    name: 'init-distinct',
    runs: 1,
    args: () => ['init', writeDistinctRoutes(1)],
    timesAsFast: 8,
    targets: ({ cpuMs }) => [
      { what: 'times the time on 500', value: measure(['init', writeDistinctRoutes(10)]).cpuMs / cpuMs, atMost: 12 },
    ],
  },
  {
    name: 'diff-slice',
    runs: 1,
    args() {
      const before = writeLongTrace(TRACE_ROWS / 20, 180, ', slice: { from: 1h, until: 63m }');
      const after = readFileSync(before, 'utf8').replace('pods: 8', 'pods: 8, maxRunning: 500');
      return ['diff', before, written('long-trace.yaml', after)];
    },
    timesAsFast: 2,
  },
  ...(['json', 'yaml'] as const).map((format) => ({
    name: `dump-${format}`,
    runs: 5,
    args: () => ['inspect', writeLargeDump(format)],
    timesAsFast: NO_SLOWER,
    targets: mib(1024),
  })),
];

/** The speed workload's pods under a BurstGPT-style trace of 200 small requests a second. Returns the scenario. */
function writeLongTrace(rowCount = TRACE_ROWS, seconds = rowCount / 200, keys = ''): string {
  const trace = written('trace.csv', '');
  const file = openSync(trace, 'w');
  writeSync(file, 'Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n');
  for (let second = 0; second < rowCount / 200; second++) {
    const rows = Array.from(
      { length: 200 },
      (_, row) => `${second + row / 200},m,${200 + row},${50 + row},${250 + 2 * row},API log\n`,
    );
    writeSync(file, rows.join(''));
  }
  closeSync(file);
  const scenario = readFileSync(WORKLOAD, 'utf8')
    .replace(/^duration: .*/m, `duration: ${seconds}s`)
    .replace(/rate: 166.*/, `trace: ${trace}${keys} }`);
  return written('long-trace.yaml', scenario);
}

/** 150 points of one pod, the heaviest of which fill its KV cache, with 2% of noise. */
function writeSweep(): string {
  const stepTimeMs = {
    base: 7,
    perOutputToken: 0.02,
    perPromptToken: 0.025,
    perContextToken: 5e-5,
    perAttentionPair: 6e-7,
  };
  const limits = { stepTokenBudget: 8192, kvCacheTokens: 460_000, maxRunning: 256, admission: 'preempt' } as const;
  const rows = [128, 512, 1024, 2048, 4096].flatMap((promptTokens) =>
    [128, 256, 1024].flatMap((outputTokens) =>
      [1, 2, 4, 8, 16, 24, 32, 64, 96, 128].map((concurrency) => {
        const point = { concurrency, promptTokens, outputTokens };
        const { ttftMs, gapMs } = replayClosedLoop(serverProfileOf({ stepTimeMs, ...limits }), point);
        return [...Object.values(point), ...[ttftMs, gapMs].map((ms) => ms * (1 + 0.02 * Math.sin(1000 * ms)))];
      }),
    ),
  );
  return written('sweep.csv', `concurrency,input_tokens,output_tokens,ttft_ms,tpot_ms\n${rows.join('\n')}\n`);
}

/** Copies of the 50 routes, in which no two pools are alike, so that each must be tried. */
function writeDistinctRoutes(copies: number): string {
  const routes = readFileSync(sharedPath('cases/slow/routes-50.yaml'), 'utf8');
  const all = Array.from({ length: copies }, (_, copy) => routes.replace(/\b(m|chat)\d+\b/g, `$&-${copy}`));
  let contextTokens = 4096;
  return written(
    'routes.yaml',
    all.join('---\n').replaceAll('4096', () => String(contextTokens++)),
  );
}

function written(name: string, text: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}
