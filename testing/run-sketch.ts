import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { simEnvironment } from '../harness/environments/sim/simulate.ts';
import { loadScenario } from '../harness/input/scenario/load-scenario.ts';
import { runScenario } from '../harness/run/run-scenario.ts';

export const backend = (name, pods, more = {}) => ({
  name,
  pods,
  server: 'vllm',
  model: 'llama-3.1-8b',
  gpu: 'h100',
  ...more,
});

export const analyzer = (metricsSources = ['vLLM'], dynamicCapacityReduction = {}) => ({
  schedule: '10s',
  script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources }, dynamicCapacityReduction },
});

export const load = (more) => ({ route: 'chat', promptTokens: 512, outputTokens: 256, ...more });

/** Four lightly loaded pods behind one route, with `changes` laid over them. `files` go beside the scenario. */
export function sketch(changes = {}, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  const scenario = {
    version: 1,
    name: 'sketch',
    duration: '2m',
    backends: [backend('llama', 4)],
    routes: [{ name: 'chat', backendRefs: [{ name: 'llama' }] }],
    analyzer: analyzer(),
    load: [load({ rate: 20 })],
    ...changes,
  };
  try {
    for (const [name, content] of Object.entries({ ...files, 'sketch.yaml': scenario })) {
      writeFileSync(join(folder, name), stringify(content));
    }
    return loadScenario(join(folder, 'sketch.yaml'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function runSketch(changes = {}, { decide, ...settings } = {}, files = {}) {
  return (await runScenario(sketch(changes, files), settings, simEnvironment({ decide }))).result;
}

/** One line for each failed check, so that a test can expect none and show what went wrong. */
export const failuresOf = (result) =>
  result.expectations
    .filter(({ passed }) => !passed)
    .map(({ description, expected, saw }) => `${description}: expected ${expected}, saw ${saw}`);
