import { sum } from '../../../platform/numbers.ts';
import type { BackendPlan, Scenario } from '../../model/scenario.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { assumed, type Noted, type Sections } from '../reproduce/draft.ts';
import type { StarterTarget } from './targets.ts';

const SIZES = { promptTokens: 512, outputTokens: { min: 128, max: 384 } };
const PROBE_CLIENTS = 64;
const PROBE_SECONDS = 60;
/** Busy enough for a slow pod to show, with room for the others to take its traffic. */
const UTILISATION = 0.4;

type Loader = (sections: Sections) => Scenario;

/** The requests a second that one of its pods serves to a fixed number of clients. */
async function podRateOf({ name }: BackendPlan, load: Loader): Promise<number> {
  const probe = load({
    duration: { value: `${PROBE_SECONDS}s` },
    load: [{ value: { pod: `${name}-0`, concurrency: PROBE_CLIENTS, ...SIZES } }],
  });
  const { summary } = (await runScenario(probe, { policy: 'round-robin', keepsDecisions: false })).result;
  return PROBE_CLIENTS / ((summary.latencyMs.mean ?? Infinity) / 1000);
}

/** For each rule, a rate that strains no pod, whether traffic is split as declared or evenly. */
export async function suitedLoad(targets: readonly StarterTarget[], load: Loader): Promise<Noted[]> {
  const uses = targets.flatMap(({ members }) => members.map(({ backend }) => backend));
  const allowance = new Map<BackendPlan, number>();
  for (const backend of new Set(uses)) {
    const rules = uses.filter((used) => used === backend).length;
    allowance.set(
      backend,
      (UTILISATION * (backend.graph ? 1 : backend.pods) * (await podRateOf(backend, load))) / rules,
    );
  }
  const note = assumed('these request sizes, and a rate per second that leaves the pods spare capacity.');
  return targets.map(({ subject, members }, index) => {
    const [weights, pods] = [sum(members.map(({ weight }) => weight)), sum(members.map(({ backend }) => backend.pods))];
    const rates = members.map(
      ({ backend, weight }) => (allowance.get(backend) ?? 0) / Math.max(weight / weights, backend.pods / pods),
    );
    const rate = Number(Math.min(...rates).toPrecision(2));
    return { value: { ...subject, rate, ...SIZES }, notes: index === 0 ? [note] : [] };
  });
}
