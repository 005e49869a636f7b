import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Decide } from '../../analyzer/decide/decide.ts';
import { simEnvironment } from '../../harness/environments/sim/simulate.ts';
import { loadScenario } from '../../harness/input/scenario/load-scenario.ts';
import { SCENARIO_VERSION } from '../../harness/input/scenario/top-level.ts';
import { runScenario } from '../../harness/run/run-scenario.ts';
import type { Policy } from '../../mocks/ingress/settings.ts';
import type { ScenarioResult } from '../../reports/run/result.ts';

export type Sketch = Record<string, unknown>;
export type Runner = (scenario: Sketch, policy: Policy, seed: number, decide?: Decide) => Promise<ScenarioResult>;

export const run: Runner = async (scenario, policy, seed, decide) => {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-bench-'));
  try {
    const file = join(folder, 'case.json');
    writeFileSync(file, JSON.stringify({ version: SCENARIO_VERSION, ...scenario }));
    return (await runScenario(loadScenario(file), { policy, seed }, simEnvironment({ decide }))).result;
  } finally {
    rmSync(folder, { recursive: true });
  }
};

const spread = (mean: number, part: number) => ({ mean, stddev: mean * part });

export const WORKLOADS = {
  chat: { promptTokens: spread(512, 0.25), outputTokens: spread(256, 0.25) },
  short: { promptTokens: spread(256, 0.3), outputTokens: spread(48, 0.3) },
  'long prompts': { promptTokens: spread(4000, 0.5), outputTokens: spread(150, 0.5) },
  'long answers': { promptTokens: spread(600, 0.5), outputTokens: spread(1200, 0.5) },
  'wide lengths': { promptTokens: spread(1400, 0.5), outputTokens: spread(300, 0.5) },
  'few prefixes': {
    promptTokens: spread(3000, 0.1),
    outputTokens: spread(200, 0.5),
    sharedPrefix: { tokens: 2400, groups: 10 },
  },
  'many prefixes': {
    promptTokens: spread(3000, 0.1),
    outputTokens: spread(200, 0.5),
    sharedPrefix: { tokens: 2400, groups: 200 },
  },
  'heavy tails': { promptTokens: spread(1100, 1), outputTokens: spread(210, 0.8) },
} as const;

const HARDWARE = {
  h100: { model: 'llama-3.1-8b', gpu: 'h100' },
  h200: { model: 'llama-3.1-8b', gpu: 'h200' },
  a100: { model: 'llama-3.1-8b', gpu: 'a100' },
  l40s: { model: 'llama-3.1-8b', gpu: 'l40s' },
  '70B h200': { model: 'llama-3.1-70b', gpu: 'h200', gpusPerPod: 2, precision: 'fp8' },
  '70B a100': { model: 'llama-3.1-70b', gpu: 'a100', gpusPerPod: 4 },
  mixture: { model: 'qwen3-30b-a3b', gpu: 'h100', precision: 'fp8' },
  speculating: { model: 'llama-3.1-8b', gpu: 'h100', speculative: { tokens: 3, acceptance: 60 } },
} as const;

/** Some pods that are alike. */
export interface PodGroup {
  readonly pods: number;
  readonly hardware?: keyof typeof HARDWARE;
  readonly slowdown?: number;
  /** The part of their capacity that traffic past the ingress takes. */
  readonly busy?: number;
}

/** What happens to the first group from the third minute on. */
export interface PoolChange {
  readonly title: string;
  readonly events?: readonly Sketch[];
  readonly backend?: Sketch;
  /** The load after it, as a multiple of that before. */
  readonly growth?: number;
  /** Whether the load, too, begins only then. */
  readonly startsIdle?: boolean;
}

export interface BenchPool {
  readonly groups: readonly PodGroup[];
  /** Of the pool's capacity, with any bypassing traffic. */
  readonly load: number;
  readonly workload?: keyof typeof WORKLOADS;
  readonly server?: 'vllm' | 'nim' | 'sglang';
  /** A small batch, which makes for little traffic and sudden queues. */
  readonly maxRunning?: number;
  /** Clients for each pod, in place of `load`. */
  readonly clients?: number;
  /** A file, in place of `load`. */
  readonly trace?: string;
  readonly schedule?: string;
  readonly sources?: readonly string[];
  readonly scrapeInterval?: string;
  /** For 10 s of each minute the rate is this many times the usual. The mean stays `load`. */
  readonly burst?: number;
  readonly change?: PoolChange;
}

export function describePool({
  groups,
  load,
  workload = 'chat',
  server = 'vllm',
  clients,
  trace,
  ...control
}: BenchPool): string {
  const pods = groups.map(
    ({ pods, hardware = 'h100', slowdown, busy }) =>
      `${pods} ${hardware}${slowdown ? ` ${slowdown}× slower` : ''}${busy ? ` ${busy * 100}% busy` : ''}`,
  );
  const traffic =
    trace?.replace(/.*\//, '') ?? `${workload}, ${clients ? `${clients} clients a pod` : `${Math.round(load * 100)}%`}`;
  const batch = control.maxRunning && `batch of ${control.maxRunning}`;
  const scrapes = control.scrapeInterval && `${control.scrapeInterval} scrapes`;
  return [
    pods.join(' + '),
    server,
    batch,
    traffic,
    control.burst && `${control.burst}× bursts`,
    control.schedule,
    control.sources?.join(' + '),
    scrapes,
    control.change?.title,
  ]
    .filter(Boolean)
    .join(', ');
}

const capacities = new Map<string, number>();

/** Requests a second that one pod completes when it never runs out of work. */
async function capacityOf(backend: Sketch, sizes: (typeof WORKLOADS)[keyof typeof WORKLOADS], runner: Runner) {
  const key = JSON.stringify([backend, sizes]);
  // Too many clients would wait for longer than the run lasts.
  for (let concurrency = 2500; !capacities.has(key); concurrency >>= 1) {
    const backends = [{ ...backend, name: 'one', pods: 1 }];
    const load = [{ backend: 'one', concurrency, ...sizes }];
    const { summary } = await runner({ duration: '30m', warmup: '10m', backends, load }, 'round-robin', 1);
    if (summary.unfinished === 0) capacities.set(key, summary.outputTokensPerSecond / sizes.outputTokens.mean);
  }
  return capacities.get(key) as number;
}

function burstsOf(mean: number, factor: number): Sketch {
  const usual = (6 * mean) / (5 + factor);
  return { rate: usual, burst: { rate: usual * factor, every: '1m', for: '10s' } };
}

/** The pool as a scenario. Its slow-downs last throughout unless `slowWindow` says otherwise. */
export async function scenarioOf(pool: BenchPool, runner: Runner, slowWindow: Sketch = { at: '0s' }) {
  const { groups, workload = 'chat', server = 'vllm', schedule = '10s', scrapeInterval, burst, change } = pool;
  const sizes = WORKLOADS[workload];
  const backends: Sketch[] = [];
  const load: Sketch[] = [];
  const events: Sketch[] = [...(change?.events ?? [])];
  let rate = 0;
  let pods = 0;
  for (const [index, group] of groups.entries()) {
    const name = `group${index}`;
    const shape = { server, maxRunning: pool.maxRunning, ...HARDWARE[group.hardware ?? 'h100'] };
    const capacity = (group.pods * (await capacityOf(shape, sizes, runner))) / (group.slowdown ?? 1);
    backends.push({ name, pods: group.pods, ...shape, ...(index === 0 && change?.backend) });
    if (group.busy) load.push({ backend: name, rate: capacity * group.busy, ...sizes });
    if (group.slowdown) events.push({ ...slowWindow, do: 'slow-down', backend: name, factor: group.slowdown });
    rate += capacity * (pool.load - (group.busy ?? 0));
    pods += group.pods;
  }
  const synthetic = pool.clients
    ? { concurrency: pool.clients * pods, ...sizes }
    : { ...(burst ? burstsOf(rate, burst) : { rate }), ...sizes };
  if (change?.growth) load.push({ route: 'chat', from: '181s', rate: rate * (change.growth - 1), ...sizes });
  const builtin = { name: 'LLMLoadMonitor', metricsSources: pool.sources ?? [server === 'vllm' ? 'vLLM' : 'NIM'] };
  return {
    backends,
    routes: [{ name: 'chat', backendRefs: backends.map(({ name, pods }) => ({ name, weight: pods || 1 })) }],
    analyzer: { schedule, script: { type: 'builtin', builtin } },
    assumptions: { scrapeInterval, terminationGrace: '30s' },
    load: [
      {
        route: 'chat',
        ...(change?.startsIdle && { from: '181s' }),
        ...(pool.trace ? { trace: pool.trace } : synthetic),
      },
      ...load,
    ],
    events,
  };
}
