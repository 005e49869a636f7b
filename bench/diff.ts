import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startWorkers } from '../harness/parallel/workers.ts';
import { runTrial } from '../harness/run/trial.ts';
import { DEFAULT_MAX_SEEDS, diffScenario } from '../harness/tools/diff/diff.ts';
import { DEFAULT_TOLERANCE } from '../harness/tools/diff/figures.ts';
import { pairsOfPaths } from '../harness/tools/diff/versions.ts';
import { isRegression } from '../reports/diff/result.ts';

// Both error rates of `diff`, on a folder of 20 scenarios. Each trial starts at other seeds.
const { values } = parseArgs({ options: { trials: { type: 'string', default: '50' } } });
const trials = Number(values.trials);
const SCENARIOS = 20;
const LOSS = 1.2;

/** `isReordered` lists the same loads another way round, so that each seed gives other arrivals: a change that does not matter. */
function scenarioOf(index: number, { isReordered = false, slowdown = 1 }) {
  const pods = 2 + (index % 4);
  const perPod = 0.8 + 0.25 * (index % 5);
  const load = [200, 300].map((mean) => ({
    route: 'chat',
    rate: (pods * perPod) / 2,
    promptTokens: { mean: 3 * mean, stddev: mean },
    outputTokens: { mean, stddev: mean / 3 },
  }));
  return {
    version: 2,
    duration: '2m',
    routes: [{ name: 'chat', backendRefs: [{ name: 'llama' }] }],
    backends: [
      {
        name: 'llama',
        pods,
        server: 'vllm',
        model: 'llama-3.1-8b',
        gpu: index % 2 ? 'a100' : 'h100',
        maxRunning: 32,
        dcgm: false,
      },
    ],
    analyzer: {
      schedule: '10s',
      script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: ['vLLM'] } },
    },
    load: isReordered ? load.toReversed() : load,
    events: [
      { at: '0s', do: 'slow-down', factor: slowdown },
      ...(index % 3 === 0 ? [{ at: '30s', do: 'slow-down', pod: 'llama-0', factor: 1.5 }] : []),
    ],
    expect: [{ check: 'failed', max: 0 }],
  };
}

const folder = mkdtempSync(join(tmpdir(), 'weighbridge-bench-'));
const workers = startWorkers({ name: 'run', perform: runTrial }, availableParallelism());
const overrides = { set: [], vars: {} };

async function compared(
  index: number,
  change: Parameters<typeof scenarioOf>[1],
  seed: number,
  seeds = DEFAULT_MAX_SEEDS,
) {
  const [before, after] = [join(folder, 'before.json'), join(folder, 'after.json')];
  writeFileSync(before, JSON.stringify(scenarioOf(index, {})));
  writeFileSync(after, JSON.stringify(scenarioOf(index, change)));
  const [pair] = pairsOfPaths(before, after, overrides);
  if (!pair) throw new Error('the scenario was not found');
  return (
    await diffScenario(pair, { overrides, tolerance: DEFAULT_TOLERANCE, seeds, seed, keepsSeries: false }, workers)
  ).diff;
}

/** The slowdown that costs a scenario a fifth of its p99 latency, by one step of proportion. */
async function slowdownOf(index: number): Promise<number> {
  const { figures } = await compared(index, { slowdown: LOSS }, 1e6, 5);
  const percent = figures.find(({ name }) => name === 'latency p99')?.change.mean ?? 0;
  return LOSS ** (Math.log(LOSS) / Math.log1p(percent / 100));
}

const slowdowns: number[] = [];
for (let index = 0; index < SCENARIOS; index++) slowdowns.push(await slowdownOf(index));
let [alarms, found] = [0, 0];
for (let trial = 0; trial < trials; trial++) {
  let isAlarmed = false;
  for (const [index, slowdown] of slowdowns.entries()) {
    const seed = 1 + (trial * SCENARIOS + index) * DEFAULT_MAX_SEEDS;
    isAlarmed = isRegression(await compared(index, { isReordered: true }, seed)) || isAlarmed;
    const { figures } = await compared(index, { isReordered: true, slowdown }, seed);
    found += Number(figures.some(({ name, verdict }) => name === 'latency p99' && verdict === 'worse'));
  }
  alarms += Number(isAlarmed);
  console.error(
    `after ${trial + 1} folders: ${alarms} false alarms, ${found} of ${(trial + 1) * SCENARIOS} losses found`,
  );
}
await workers.close();
rmSync(folder, { recursive: true });
console.log(`False alarms: ${alarms} of ${trials} folders (target: under 2%)`);
console.log(`A 20% loss in p99 latency found: ${found} of ${trials * SCENARIOS} (target: at least 95%)`);
process.exitCode = alarms < 0.02 * trials && found >= 0.95 * trials * SCENARIOS ? 0 : 1;
