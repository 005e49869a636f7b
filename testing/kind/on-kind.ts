import { fileURLToPath } from 'node:url';
import { kindEnvironment } from '../../harness/environments/kind/run-on-kind.ts';
import { loadScenario } from '../../harness/input/scenario/load-scenario.ts';
import { type Run, runScenario } from '../../harness/run/run-scenario.ts';
import { testCluster } from './test-cluster.ts';

export const fixture = (name: string) =>
  fileURLToPath(new URL(`../../harness/environments/kind/fixtures/${name}`, import.meta.url));

/** Runs a fixture in the shared cluster. */
export async function onKind(name: string, options = {}): Promise<Run> {
  const cluster = { ...(await testCluster()), keep: false };
  const kind = { cluster, signal: new AbortController().signal, phase() {}, ...options };
  return runScenario(loadScenario(fixture(name)), {}, kindEnvironment(kind));
}
