import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { fixture } from '../../../testing/kind/on-kind.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { kindEnvironment } from '../../environments/kind/run-on-kind.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';

const FLAPPING = readFileSync(fixture('stand-in-analyzer.yaml'), 'utf8').replace(
  '[80, 20]',
  '[80, 20] if time.time() % 6 < 3 else [20, 80]',
);
const SLOW_POD = 'events=[{at: 0s, do: slow-down, pod: llama-0, factor: 4}]';

test.for([
  ['a stand-in that flaps', FLAPPING, 22, ['oscillating-weights']],
  ['our analyzer, with a slow pod', undefined, 50, []],
])('a watch of %s gives the right findings', async ([, manifests, seconds, findings], { signal }) => {
  const cluster = { ...(await testCluster()), keep: false };
  const analyzers = () => cluster.api.list(ANALYZER_API_VERSION, ANALYZER_KIND);
  const earlier = (await analyzers()).map(({ metadata }) => metadata.uid);
  const ours = async () => (await analyzers()).find(({ metadata }) => !earlier.includes(metadata.uid));
  const analyzerManifests =
    manifests && parseAllDocuments(manifests.replace('IMAGE', cluster.images.weighbridge)).map((each) => each.toJS());
  const scenario = loadScenario(fixture('for-the-stand-in.yaml'), {
    set: [`duration=${seconds + 5}s`, SLOW_POD, 'expect=[]'],
  });
  const running = runScenario(scenario, {}, kindEnvironment({ cluster, signal, phase() {}, analyzerManifests }));

  await expect.poll(ours, { timeout: 120_000, interval: 200 }).toBeDefined();
  const { namespace } = (await ours()).spec.applications[0];
  const weighted = async () =>
    JSON.stringify(await cluster.api.list('gateway.networking.k8s.io/v1', 'HTTPRoute', { namespace }));
  await expect.poll(weighted, { timeout: 120_000, interval: 200 }).toContain('service-settings');
  const dump = join(folderWith(), 'dump.json');
  vi.stubEnv('KUBECONFIG', cluster.kubeconfigPath);
  const source = ['--context', cluster.config.getCurrentContext(), '--namespace', namespace];
  const captured = await weighbridge('capture', ...source, '--watch', `${seconds}s`, '--out', dump);
  vi.unstubAllEnvs();
  await running;
  expect(captured.code, captured.stderr).toBe(0);

  const [route] = JSON.parse((await weighbridge('inspect', dump, '--json')).stdout).routes;
  expect(route.history.length).toBeGreaterThan(1);
  expect(route.findings.filter(({ severity }) => severity !== 'info').map(({ code }) => code)).toEqual(findings);
});
