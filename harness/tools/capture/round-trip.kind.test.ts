import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { failuresOf } from '../../../testing/run-sketch.ts';
import { kindEnvironment } from '../../environments/kind/run-on-kind.ts';
import { simEnvironment } from '../../environments/sim/simulate.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';

const UNEVEN = loadScenario(fileURLToPath(new URL('fixtures/uneven.yaml', import.meta.url)));

/** Each pod's share of the requests, largest first, since the names may be stand-ins. */
async function sharesIn(scenario, environment) {
  const [{ fields, ...check }] = UNEVEN.expectations;
  const { route } = scenario.load[0].target;
  const pods = scenario.backends.flatMap(({ name, pods }) => Array.from({ length: pods }, (_, at) => `${name}-${at}`));
  const measures = pods.map((pod) => ({
    ...check,
    untilMs: scenario.durationMs,
    subject: { route, pod },
    fields: { ...fields, route, pod, min: 0, max: 100 },
  }));
  const run = await runScenario(
    { ...scenario, expectations: [...measures, ...scenario.expectations] },
    {},
    environment,
  );
  expect({ reason: run.result.reason, failures: failuresOf(run.result) }).toEqual({ failures: [] });
  const shares = run.result.expectations.slice(0, pods.length).map(({ observed }) => observed);
  return { ...run, shares: shares.sort((a, b) => b - a) };
}

test('capture, reproduce and run give the split again', async ({ signal }) => {
  const cluster = await testCluster();
  const namespaces = [];
  const kept = (names) => namespaces.push(...names);
  const onKind = (keep) => kindEnvironment({ cluster: { ...cluster, keep }, signal, phase() {}, kept });
  const original = await sharesIn(UNEVEN, onKind(true));
  const [system, workload] = namespaces;
  const remove = () =>
    Promise.all(
      [system, workload].map((name) => cluster.api.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    );
  onTestFinished(remove);
  expect(original.objects.map(({ kind }) => kind).join(' ')).toBe(
    'HTTPRoute Service Service EndpointSlice EndpointSlice Pod Pod Pod',
  );

  const folder = folderWith();
  const [dump, bug] = [join(folder, 'dump.json'), join(folder, 'bug.yaml')];
  vi.stubEnv('KUBECONFIG', cluster.kubeconfigPath);
  const source = ['--context', cluster.config.getCurrentContext(), '--namespace', workload];
  const metrics = ['--prometheus-service', `${system}/prometheus:9090`];
  const captured = await weighbridge('capture', ...source, ...metrics, '--anonymize', '--out', dump);
  vi.unstubAllEnvs();
  expect(captured).toMatchObject({ code: 0, stderr: '' });
  await remove();
  const text = readFileSync(dump, 'utf8');
  expect(text).toMatch(/"vllm:generation_tokens_total"/);
  expect(text).toMatch(/"DCGM_FI_DEV_GPU_UTIL"/);
  expect(
    text.match(new RegExp(`.*(${system}|${cluster.name}-control|big|small|"chat|\\b10\\.\\d+\\.\\d+\\.\\d).*`, 'g')),
  ).toBeNull();

  expect(await weighbridge('reproduce', dump, '--out', bug)).toMatchObject({ code: 0 });
  for (const environment of [simEnvironment(), onKind(false)]) {
    const { shares } = await sharesIn(loadScenario(bug), environment);
    const gap = Math.max(...original.shares.map((share, index) => Math.abs(share - shares[index])));
    console.info(`${original.shares} came back in ${environment.name} as ${shares}: ${gap.toFixed(1)} points apart`);
    expect(gap).toBeLessThanOrEqual(2);
  }
});
