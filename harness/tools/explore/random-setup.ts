import { AGGRESSIVENESS } from '../../../analyzer/spec.ts';
import { SERVER_FLAVOURS } from '../../../mocks/exporters/servers/flavours.ts';
import { NUMBER_TYPES } from '../../../platform/annotations/weights.ts';
import { ROUTE_KINDS } from '../../../platform/routes.ts';
import type { Random } from '../../behaviour/load/random.ts';
import { generatedScenario } from '../../input/scenario/load-scenario.ts';
import { SCENARIO_VERSION } from '../../input/scenario/top-level.ts';
import { type ExploredSetup, subjectOf } from './setup.ts';

/** Seeded choices. */
export class Dice {
  constructor(private readonly random: Random) {}

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  /** A whole number, with both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }
}

const serversOf = (source: string) =>
  Object.entries(SERVER_FLAVOURS).flatMap(([name, flavour]) =>
    flavour.source === source && name !== 'dynamo' ? name : [],
  );

/** Our own analyzer, in one of the ways in which it can be set up. */
export function randomSubject(dice: Dice): ExploredSetup {
  const source = dice.pick(['vLLM', 'NIM'] as const);
  const metricsSources = dice.chance(0.05) ? ['DCGM'] : dice.pick([[source], [source], [source, 'DCGM']]);
  const maxRunning = dice.pick([8, 16, 32, 64]);
  const backends = ['blue', 'green'].map((name) => ({
    name,
    pods: 1,
    server: dice.pick(serversOf(source)),
    model: 'llama-3.1-8b',
    gpu: dice.pick(['h100', 'h100', 'h200', 'a100', 'l40s']),
    maxRunning,
  }));
  const scope = dice.chance(0.15) ? 'backend' : 'route';
  const document = {
    version: SCENARIO_VERSION,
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
    assumptions: { scrapeInterval: dice.pick(dice.chance(0.15) ? ['30s', '1m', '2m'] : ['5s', '10s', '10s', '15s']) },
  };
  return subjectOf(generatedScenario(document), document);
}
