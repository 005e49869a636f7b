import { simEnvironment } from '../harness/environments/sim/simulate.ts';
import { runScenario } from '../harness/run/run-scenario.ts';
import { sketch } from './run-sketch.ts';

export const SOURCE = { name: 'main', endpoint: 'http://prometheus.invalid', username: 'me', password: 'hunter2' };

/** Runs a short sketch whose weights come from this Python. */
export function runScript(source, { script = {}, ...changes } = {}, options = {}) {
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { 'w.py': source } };
  const custom = { configMapRef: { name: 'c', key: 'w.py' } };
  const analyzer = { schedule: '10s', dataSources: [SOURCE], script: { type: 'custom', custom, ...script } };
  const scenario = sketch({ duration: '20s', manifests: ['c.yaml'], analyzer, ...changes }, { 'c.yaml': configMap });
  return runScenario(scenario, {}, simEnvironment(options));
}

export const callsOf = ({ decisions }) => decisions.flatMap(({ scriptCalls }) => scriptCalls);
