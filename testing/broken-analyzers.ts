import { type Decide, type DecisionInput, decide, type RouteOutcome } from '../analyzer/decide/decide.ts';
import type { ServerReading } from '../analyzer/metrics/server-metrics.ts';
import { sum } from '../platform/numbers.ts';

/** The classic mistake: every cycle, weights in inverse proportion to the requests that each pod holds. */
export const inverseLoad: Decide = (input, before) => {
  const members = input.routes.flatMap(({ rules }) => rules.flat().flatMap((backend) => backend.members));
  const byAddress = new Map(members.map((member) => [member.address, member]));
  const loadAt = (address: string) => {
    const member = byAddress.get(address);
    const server = member && input.observe(member).server;
    return typeof server === 'object' ? 1 + server.running + server.waiting : undefined;
  };
  return reweighed(decide(input, before), ({ weights }) => {
    const shares = weights.map(({ address }) => 1 / (loadAt(address) ?? Number.NaN));
    if (shares.some(Number.isNaN)) return weights;
    const scale = sum(weights.map(({ weight }) => weight)) / sum(shares);
    return weights.map((entry, index) => ({ ...entry, weight: Math.max(1, Math.round(scale * (shares[index] ?? 0))) }));
  });
};

/** A pod that should be held at the floor gets nothing, and so can never show that it has healed. */
export const noFloor: Decide = (input, before) =>
  reweighed(decide(input, before), ({ weights, total }) => {
    const floor = Math.max(1, (0.03 * total) / weights.length);
    return weights.map((entry) => (entry.weight <= floor ? { ...entry, weight: 0 } : entry));
  });

/** What `or vector(0)` does to a query: a pod whose metrics have gone seems to have no work. */
export const staleAsIdle: Decide = (input, before) => {
  const observe: DecisionInput['observe'] = (member) => {
    const seen = input.observe(member);
    const last = before.tracks.get(member.id)?.server;
    return typeof seen.server === 'string' && last ? { ...seen, server: nearlyIdle(last, input.nowMs) } : seen;
  };
  return decide({ ...input, observe }, before);
};

/** One quick request since the last reading. With none at all, the pod would be taken for a failing one. */
function nearlyIdle(last: ServerReading, atMs: number): ServerReading {
  const { tokens, gaps, gapSeconds, firstTokens } = last;
  const counters = { tokens: tokens + 2, gaps: gaps + 1, gapSeconds: gapSeconds + 0.005, firstTokens: firstTokens + 1 };
  return { ...last, ...counters, atMs, running: 0, waiting: 0 };
}

/** It goes from the first step straight to the third. */
export const skippedStep: Decide = ({ ladder, ...input }, before) =>
  decide({ ...input, ladder: ladder && { ...ladder, steps: ladder.steps.toSpliced(1, 1) } }, before);

/** Each backend's numbers reach the total, whatever scope was asked for. */
export const sumsPerBackend: Decide = ({ settings, ...input }, before) =>
  decide({ ...input, settings: { ...settings, annotation: { ...settings.annotation, scope: 'backend' } } }, before);

function reweighed(decided: ReturnType<Decide>, weigh: (outcome: RouteOutcome) => RouteOutcome['weights']) {
  return { ...decided, outcomes: decided.outcomes.map((outcome) => ({ ...outcome, weights: weigh(outcome) })) };
}
