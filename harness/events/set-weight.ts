import * as z from 'zod';
import { isObject, listAt, valueAt } from '../../platform/json.ts';
import { routeId } from '../../platform/routes.ts';
import { undoAll } from '../run/overlaps.ts';
import { defineEvent } from './event.ts';
import { liveRoute, patchRoute } from './live-route.ts';

export const setWeight = defineEvent({
  fields: {
    route: z.string(),
    rule: z.int().min(0).optional(),
    backend: z.string(),
    weight: z.int().min(0).max(1_000_000),
  },
  async start({ route, rule, backend, weight }, stage) {
    const refsIn = (rules: readonly unknown[], index: number) =>
      listAt(rules[index], 'backendRefs').filter((ref) => valueAt(ref, 'name') === backend);
    const write = (indexes: readonly number[], weightOf: (occurrence: number) => unknown) =>
      patchRoute(stage, route, (live) => {
        const rules = structuredClone(listAt(live, 'spec', 'rules'));
        for (const [occurrence, ref] of indexes.flatMap((index) => [...refsIn(rules, index).entries()])) {
          if (isObject(ref)) ref.weight = weightOf(occurrence);
        }
        return { spec: { rules } };
      });

    const before = listAt(liveRoute(stage, route), 'spec', 'rules');
    const indexes = [...before.keys()].filter((index) => index === (rule ?? index) && refsIn(before, index).length > 0);
    const undos = indexes.map((index) =>
      stage.overlaps.add(`weight ${routeId(route)} ${index} ${backend}`, () =>
        write([index], (occurrence) => valueAt(refsIn(before, index), occurrence, 'weight') ?? 1),
      ),
    );
    await write(indexes, () => weight);
    return undoAll(undos);
  },
});
