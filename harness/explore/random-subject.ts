import { AGGRESSIVENESS } from '../../analyzer/spec.ts';
import { NUMBER_TYPES } from '../../platform/annotations/weights.ts';
import { ROUTE_KINDS } from '../../platform/routes.ts';
import type { Dice } from './dice.ts';
import { scenarioOf } from './document.ts';
import { type Subject, subjectOf } from './subject.ts';

const SERVERS = { vLLM: ['vllm-v0', 'vllm-0.11', 'vllm-0.14'], NIM: ['nim-1', 'nim-2'] };

/** Our own analyzer, in one of the ways in which it can be set up. */
export function randomSubject(dice: Dice): Subject {
  const source = dice.pick(['vLLM', 'NIM'] as const);
  const metricsSources = dice.chance(0.05) ? ['DCGM'] : dice.pick([[source], [source], [source, 'DCGM']]);
  const maxRunning = dice.pick([8, 16, 32, 64]);
  const backends = ['blue', 'green'].map((name) => ({
    ...{ name, pods: 1, server: dice.pick(SERVERS[source]) },
    ...{ model: 'llama-3.1-8b', gpu: dice.pick(['h100', 'h100', 'h200', 'a100', 'l40s']), maxRunning },
  }));
  const scope = dice.chance(0.15) ? 'backend' : 'route';
  const document = {
    version: 1,
    duration: '1m',
    backends,
    routes: [{ name: 'chat', kind: dice.pick(ROUTE_KINDS), backendRefs: backends.map(({ name }) => ({ name })) }],
    analyzer: {
      schedule: dice.pick(['10s', '10s', '10s', '15s', '30s']),
      script: {
        type: 'builtin',
        builtin: { name: 'LLMLoadMonitor', metricsSources },
        dynamicCapacityReduction: { enabled: dice.chance(0.5), aggressiveness: dice.pick(AGGRESSIVENESS) },
      },
    },
    annotation: { scope, keys: dice.pick(['service', 'pool']), numbers: dice.pick(NUMBER_TYPES) },
    ingress: { scope, replicas: dice.pick([1, 1, 2, 4]) },
    assumptions: { scrapeInterval: dice.pick(['5s', '10s', '10s', '15s']) },
  };
  return subjectOf(scenarioOf(document), document);
}
