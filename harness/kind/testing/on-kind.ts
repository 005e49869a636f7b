import { fileURLToPath } from 'node:url';
import { type Run, runScenario } from '../../run/run-scenario.ts';
import { loadScenario } from '../../scenario/load-scenario.ts';
import { testCluster } from './test-cluster.ts';

export const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));

/** Runs a fixture in the shared cluster. */
export async function onKind(name: string, options = {}): Promise<Run> {
  const cluster = { ...(await testCluster()), keep: false };
  const kind = { cluster, signal: new AbortController().signal, phase() {}, ...options };
  return runScenario(loadScenario(fixture(name)), { environment: 'kind', kind });
}
