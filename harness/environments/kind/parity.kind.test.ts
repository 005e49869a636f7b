import { readdirSync } from 'node:fs';
import { describe, it } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { failuresOf } from '../../../testing/run-sketch.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { kindEnvironment } from './run-on-kind.ts';

const FOLDER = packagePath('scenarios/cluster');

/** When each scenario's weights have settled, in seconds. */
const SETTLED = { 'http-route': [120, 150], 'l4-route': [100, 130], ladder: [150, 170], outages: [110, 140] };

function settledWeights({ name, timeline }) {
  const [from, until] = SETTLED[name];
  const totals = {};
  for (const { atSeconds, route, weights } of timeline) {
    if (atSeconds <= from || atSeconds > until) continue;
    for (const [pod, weight] of Object.entries(weights))
      totals[`${route}/${pod}`] = (totals[`${route}/${pod}`] ?? 0) + weight;
  }
  return Object.entries(totals).map(([pod, total]) => [pod, total / ((until - from) / 10)]);
}

function ladderSteps({ timeline }) {
  const percents = timeline.filter(({ route }) => route === 'chat').map(({ capacityReduction }) => capacityReduction);
  return percents.filter((percent, index) => percent !== (percents[index - 1] ?? 0));
}

/** Each caller waits for all the others. One that has ended counts as there, so a failure holds nobody up. */
function startingLine(runners) {
  const missing = new Set(runners);
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return (runner) => {
    missing.delete(runner);
    if (missing.size === 0) open();
    return opened;
  };
}

// Side by side, which is also the test that scenarios on one cluster leave each other alone.
describe.concurrent('sim and kind agree', () => {
  // Starting pods takes a slow machine's whole processor, so no run is measured until all have theirs.
  const waitForOthers = startingLine(readdirSync(FOLDER));

  it.for(readdirSync(FOLDER))('on %s', async (file, { expect, signal, onTestFinished }) => {
    onTestFinished(() => void waitForOthers(file));
    const scenario = loadScenario(`${FOLDER}/${file}`);
    const { result: sim } = await runScenario(scenario);
    const { result: kind } = await runScenario(
      scenario,
      {},
      kindEnvironment({ cluster: await testCluster(), signal, phase() {}, beforeLoad: () => waitForOthers(file) }),
    );

    const onKind = new Map(settledWeights(kind));
    const gap = Math.max(...settledWeights(sim).map(([pod, weight]) => Math.abs(weight - onKind.get(pod))));
    const both = (read) => `${read(sim)} | ${read(kind)}`;
    console.info(
      `${scenario.name}, sim | kind: settled weights ${gap.toFixed(1)} points apart; steps ${both(ladderSteps)}; ` +
        `median first token ${both(({ summary }) => summary.ttftMs.p50)} ms; median latency ${both(({ summary }) => summary.latencyMs.p50)} ms`,
    );

    expect({ reason: kind.reason, failures: failuresOf(kind) }).toEqual({
      reason: undefined,
      failures: failuresOf(sim),
    });
    expect([sim.status, kind.status]).toEqual(['passed', 'passed']);
    expect(gap).toBeLessThanOrEqual(5);
    expect(ladderSteps(kind)).toEqual(ladderSteps(sim));
    expect(kind.timeline.length).toBe(sim.timeline.length);
  });
});
