import { AGGRESSIVENESS } from '../../../analyzer/spec.ts';
import { SERVER_FLAVOURS } from '../../../mocks/exporters/servers/flavours.ts';
import { NUMBER_TYPES } from '../../../platform/annotations/weights.ts';
import { ROUTE_KINDS } from '../../../platform/routes.ts';
import { type Random, randomStream } from '../../behaviour/load/random.ts';
import { generatedScenario } from '../../input/scenario/load-scenario.ts';
import { SCENARIO_VERSION } from '../../input/scenario/top-level.ts';
import { type Case, type Fault, POD_FAULTS, POOL_FAULTS } from './case.ts';
import { type ExploredSetup, subjectOf } from './setup.ts';

/** Equal pods and no faults. Most bugs of a script show here, before the search has cost anything. */
const OPENING_POD_COUNTS = [4, 18, 40, 1, 150];

const FACTORS: Partial<Record<Fault['kind'], readonly number[]>> = {
  scale: [0.5, 1.5, 2],
  join: [2, 4, 10, 50],
  surge: [1.5, 2, 3],
  autoscale: [1.5, 2, 3],
};

/** The same seed and run always give the same case. Runs count from 1. */
export function generateCase(seed: number, run: number, given: ExploredSetup | undefined): Case {
  const dice = new Dice(randomStream(seed, `explore/${run}`));
  const subject = given ?? randomSubject(dice);
  const opening = OPENING_POD_COUNTS[run - 1];
  const faultCount = opening ? 0 : dice.pick([0, 1, 1, 2, 2, 3, 4]);
  return {
    subject,
    seed: dice.between(1, 999_999),
    pods: Math.min(subject.maxPods, opening ?? podCount(dice)),
    shapes: !opening && dice.chance(0.4) ? subject.shapes : [dice.pick(subject.shapes)],
    isIpv6: !opening && dice.chance(0.25),
    utilisation: opening ? 0.8 : dice.between(2, 16) / 20,
    promptTokens: dice.pick([128, 512, 1024, 2048]),
    outputTokens: dice.pick([128, 256, 512]),
    faults: Array.from({ length: faultCount }, () => randomFault(dice, subject)).sort((a, b) => a.atCycle - b.atCycle),
    prefixGroups: !opening && dice.chance(0.3) ? dice.pick([1, 10, 100, 1000]) : undefined,
  };
}

function podCount(dice: Dice): number {
  if (dice.chance(0.8)) return dice.between(1, 8);
  return dice.chance(0.85) ? dice.between(9, 32) : dice.between(33, 200);
}

function randomFault(dice: Dice, { script }: ExploredSetup): Fault {
  // A script is right to report an error while Prometheus is down, and that would fail the scenario.
  const poolFaults = POOL_FAULTS.filter((kind) => kind !== 'prometheus-down' || script.type !== 'custom');
  const kind = dice.pick([...POD_FAULTS, ...poolFaults, 'slow-down', 'surge', 'hang'] as const);
  const factors = FACTORS[kind] ?? [1.5, 2, 4, 10];
  return {
    kind,
    atCycle: dice.between(1, 6),
    cycles: dice.between(1, kind === 'surge' || kind === 'autoscale' ? 4 : 8),
    pod: dice.between(0, 199),
    factor: dice.pick(factors),
  };
}

/** Seeded choices. */
class Dice {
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
function randomSubject(dice: Dice): ExploredSetup {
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
