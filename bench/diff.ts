import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startWorkers } from '../harness/parallel/workers.ts';
import { DEFAULT_MAX_SEEDS, diffScenario } from '../harness/tools/diff/diff.ts';
import { DEFAULT_TOLERANCE } from '../harness/tools/diff/figures.ts';
import { READING } from '../harness/tools/diff/readings.ts';
import { pairsOfPaths, type VersionPair } from '../harness/tools/diff/versions.ts';
import { mean } from '../platform/numbers.ts';
import { makeScratch, removeScratch } from '../platform/scratch.ts';
import { isRegression, type ScenarioDiff } from '../reports/diff/result.ts';

// Both error rates of `diff`, on a folder of 20 scenarios. Each trial starts at other seeds.
// No alarm in 150 folders puts their rate under 2%, with 95% confidence.
const { values } = parseArgs({ options: { trials: { type: 'string', default: '150' } } });
const trials = Number(values.trials);
const SCENARIOS = 20;
const LOSS = 1.2;

/** `isSplit` sends the same load as two halves, so that no seed gives both versions the same arrivals. */
function scenarioOf(index: number, { isSplit = false, morePods = 0, slowdown = 1 }) {
  const pods = 2 + (index % 4);
  const rates = { chat: pods * (0.8 + 0.25 * (index % 5)), code: 0.5 };
  const sizes = { promptTokens: { mean: 750, stddev: 250 }, outputTokens: { mean: 250, stddev: 80 } };
  const parts = isSplit ? [0.5, 0.5] : [1];
  const pod = { server: 'vllm', model: 'llama-3.1-8b', gpu: index % 2 ? 'a100' : 'h100', maxRunning: 32, dcgm: false };
  return {
    version: 2,
    duration: '2m',
    routes: Object.keys(rates).map((name) => ({ name, backendRefs: [{ name }] })),
    backends: [
      { name: 'chat', pods: pods + morePods, ...pod },
      { name: 'code', pods: 1, ...pod },
    ],
    analyzer: {
      schedule: '10s',
      script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: ['vLLM'] } },
    },
    load: parts
      .flatMap((part) => Object.entries(rates).map(([route, rate]) => ({ route, rate: rate * part, ...sizes })))
      .reverse(),
    events: [
      { at: '0s', do: 'slow-down', backend: 'chat', factor: slowdown },
      ...(index % 3 === 0 ? [{ at: '30s', do: 'slow-down', pod: 'chat-0', factor: 1.5 }] : []),
    ],
    expect: [{ check: 'failed', max: 0 }],
  };
}

const folder = makeScratch('bench');
const workers = startWorkers(READING, availableParallelism());
const overrides = { set: [], vars: {} };

async function compared(index: number, change: Parameters<typeof scenarioOf>[1], seed: number) {
  const [before, after] = [join(folder, 'before.json'), join(folder, 'after.json')];
  writeFileSync(before, JSON.stringify(scenarioOf(index, {})));
  writeFileSync(after, JSON.stringify(scenarioOf(index, change)));
  const options = { overrides, tolerance: DEFAULT_TOLERANCE, seeds: DEFAULT_MAX_SEEDS, seed, keepsSeries: false };
  return (await diffScenario(pairsOfPaths(before, after, overrides)[0] as VersionPair, options, workers)).diff;
}

/** The slowdown that costs a scenario a fifth of its p99 latency, by one step of proportion. */
async function slowdownOf(index: number): Promise<number> {
  const { figures } = await compared(index, { slowdown: LOSS }, 1e6);
  const percent = figures.find(({ name, route }) => name === 'latency p99' && route === 'chat')?.change.mean ?? 0;
  return LOSS ** (Math.log(LOSS) / Math.log1p(percent / 100));
}

const slowdowns: number[] = [];
for (let index = 0; index < SCENARIOS; index++) slowdowns.push(await slowdownOf(index));
const [harmless, harmful]: [ScenarioDiff[], ScenarioDiff[]] = [[], []];
let alarms = 0;
for (let trial = 0; trial < trials; trial++) {
  for (const [index, slowdown] of slowdowns.entries()) {
    const seed = 1 + (trial * SCENARIOS + index) * DEFAULT_MAX_SEEDS;
    const turn = (trial + index) % 5;
    harmless.push(await compared(index, turn === 0 ? { morePods: 1 } : { isSplit: true }, seed));
    if (turn === 1) harmful.push(await compared(index, { isSplit: true, slowdown }, seed));
  }
  alarms += Number(harmless.slice(-SCENARIOS).some(isRegression));
  console.error(`after ${trial + 1} folders: ${alarms} with a false alarm`);
}
await workers.close();
removeScratch(folder);

const found = harmful.filter(({ verdict }) => verdict === 'worse').length;
const seedsOf = (diffs: readonly ScenarioDiff[]) =>
  `${mean(diffs.map(({ seeds }) => seeds)).toFixed(1)} seeds on average`;
console.log(
  `False alarms, unclear among them: ${alarms} of ${trials} folders, in ${seedsOf(harmless)} (target: under 2%)`,
);
console.log(`A 20% loss in p99 latency found: ${found} of ${harmful.length}, in ${seedsOf(harmful)} (target: 95%)`);
process.exitCode = alarms < 0.02 * trials && found >= 0.95 * harmful.length ? 0 : 1;
