import fc from 'fast-check';
import { expect, it } from 'vitest';
import { dumpOfText } from '../../../testing/inspect/dumps.ts';
import { reproduced, route, slice } from '../../../testing/reproduce/dumps.ts';
import { inspect } from '../inspect/inspect.ts';

const pod = fc.record({ weight: fc.option(fc.nat(60), { freq: 8 }), isReady: fc.nat(5).map(Boolean) });
const backend = fc.record({
  weight: fc.nat(4),
  pods: fc.array(pod, { minLength: 1, maxLength: 9 }),
  hasEndpoints: fc.nat(3).map(Boolean),
});
const cluster = fc.record({ backends: fc.array(backend, { minLength: 1, maxLength: 3 }), hasPoolKeys: fc.boolean() });

function objectsOf({ backends, hasPoolKeys }) {
  const named = backends.map((own, net) => ({
    ...own,
    name: `b${net}`,
    pods: own.pods.map((each, host) => ({ ...each, address: `10.0.${net}.${host}` })),
  }));
  const annotation = named.map(({ name, pods }, index) => [
    hasPoolKeys ? `pool-${index + 1}` : name,
    Object.fromEntries(pods.flatMap(({ address, weight }) => (weight === null ? [] : [[address, weight]]))),
  ]);
  const slices = named
    .filter(({ hasEndpoints }) => hasEndpoints)
    .map(({ name, pods }) =>
      slice(
        name,
        pods.map(({ address, isReady }) => (isReady ? address : `!${address}`)),
      ),
    );
  return [route(Object.fromEntries(annotation), [named.map(({ name, weight }) => ({ name, weight }))]), ...slices];
}

it('passes its own checks, with the split that inspect gives wherever that gives one', async () => {
  const agrees = fc.asyncProperty(cluster, fc.boolean(), async (drawn, continues) => {
    const items = objectsOf(drawn);
    const { run } = await reproduced(items, ...(continues ? ['--continue'] : []));
    const { failures, timeline } = await run();
    expect(failures).toEqual([]);
    if (continues) return;
    const [{ backends }] = inspect(dumpOfText(JSON.stringify({ kind: 'List', items }), 'dump')).routes;
    for (const { name, members } of backends) {
      for (const [index, { effectivePercent }] of members.entries()) {
        if (effectivePercent !== null)
          expect(timeline[0].weights[`${name}-${index}`] ?? 0).toBeCloseTo(effectivePercent, 1);
      }
    }
  });
  await fc.assert(agrees, { numRuns: 25 });
});
