import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NUMBER_TYPES, SCOPES } from '../../../platform/annotations/weights.ts';
import { inspectObjects } from '../../../testing/inspect/dumps.ts';
import { backend, load, sketch } from '../../../testing/run-sketch.ts';
import { runScenario } from '../../run/run-scenario.ts';

const NAMES = ['a', 'b', 'c', 'd'];
const STYLES = SCOPES.flatMap((scope) =>
  ['service', 'pool'].flatMap((keys) => NUMBER_TYPES.map((numbers) => ({ scope, keys, numbers }))),
);

const rule = fc
  .uniqueArray(fc.record({ name: fc.constantFrom(...NAMES), weight: fc.constantFrom(1, 1, 5, 20, 0) }), {
    selector: ({ name }) => name,
    minLength: 1,
  })
  .map(([first, ...others]) => ({ backendRefs: [{ ...first, weight: first.weight || 3 }, ...others] }));

const world = fc.record({
  seed: fc.nat(1000),
  pods: fc.tuple(...NAMES.map(() => fc.integer({ min: 1, max: 4 }))),
  rules: fc.array(rule, { minLength: 1, maxLength: 2 }),
  kind: fc.constantFrom('HTTPRoute', 'L4Route'),
  factor: fc.integer({ min: 2, max: 6 }),
  omissions: fc.array(
    fc.record({
      kinds: fc.subarray(['EndpointSlice', 'Service', 'Pod', 'F5BigAnalyzer']),
      objects: fc.array(fc.nat(30), { maxLength: 12 }),
    }),
    { minLength: 12, maxLength: 12 },
  ),
});

function scenarioOf({ seed, pods, rules, kind, factor }, annotation) {
  return sketch({
    ...{ seed, duration: '1m', annotation, ingress: { scope: annotation.scope } },
    backends: NAMES.map((name, index) => backend(name, pods[index])),
    routes: [{ name: 'chat', kind, rules }],
    load: rules.map((_, index) => load({ rule: index, rate: 15 })),
    events: [{ at: '1s', do: 'slow-down', pod: `${rules[0].backendRefs[0].name}-0`, factor }],
  });
}

/** The analyzer's last word may not have reached the ingress, so the dump takes the annotation that it last saw. */
function dumpAndTruth({ objects, result }) {
  const last = result.timeline.filter(({ atSeconds }) => atSeconds === result.timeline.at(-1).atSeconds);
  const annotations = { 'k8s.f5.com/service-settings': last[0].annotation };
  const asSeen = (it) => (it.kind.endsWith('Route') ? { ...it, metadata: { ...it.metadata, annotations } } : it);
  const pods = objects.filter(({ kind }) => kind === 'Pod');
  const podAt = new Map(pods.map(({ metadata, status }) => [status.podIP, metadata.name]));
  return { objects: objects.map(asSeen), truths: last.map(({ weights }) => weights), podAt };
}

test.each(STYLES)('runs written as %j give the true split or none', async (style) => {
  let settled = 0;
  await fc.assert(
    fc.asyncProperty(world, async (chosen) => {
      const { objects, truths, podAt } = dumpAndTruth(await runScenario(scenarioOf(chosen, style)));
      for (const [index, omitted] of [{ kinds: [], objects: [] }, ...chosen.omissions].entries()) {
        const isKept = ({ kind }, at) =>
          kind.endsWith('Route') || !(omitted.kinds.includes(kind) || omitted.objects.includes(at));
        const { routes, counts } = inspectObjects(...objects.filter(isKept));
        expect(routes).toHaveLength(truths.length);
        if (index === 0) expect(counts.error).toBe(0);
        // A backend cut out of a list that keeps its neighbours looks just like one that is gone.
        const seemsGone = routes.some(({ backends }) =>
          backends.some((it) => it.membersFrom && it.members.length === 0),
        );
        if (seemsGone && omitted.objects.length > 0) continue;
        for (const { rule, scope, keys, numberTypes, backends, findings } of routes) {
          const truth = truths[rule];
          expect([style.scope, 'undetermined']).toContain(scope);
          expect(keys).toBe(style.keys === 'pool' ? 'other' : 'service');
          expect(numberTypes).toEqual([style.numbers]);
          const claims = backends.flatMap(({ name, effectivePercent, members }) => [
            [effectivePercent, Object.keys(truth).filter((pod) => pod.startsWith(`${name}-`))],
            ...members.map((member) => [member.effectivePercent, [podAt.get(member.address)]]),
          ]);
          for (const [claimed, pods] of claims) {
            if (claimed !== null)
              expect(claimed).toBeCloseTo(
                pods.reduce((all, pod) => all + (truth[pod] ?? 0), 0),
                1,
              );
            else expect(findings.map(({ code }) => code)).toContain('undetermined');
            // Saying nothing would pass all the rest.
            if (index === 0) expect(claimed).not.toBeNull();
            else if (claimed !== null) settled++;
          }
        }
      }
    }),
    { numRuns: 4 },
  );
  expect(settled).toBeGreaterThan(0);
});
