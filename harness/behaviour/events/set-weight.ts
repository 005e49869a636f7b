import * as z from 'zod';
import { isObject, listAt, valueAt } from '../../../platform/json.ts';
import { routeId } from '../../../platform/routes.ts';
import { LIMITS } from '../../model/limits.ts';
import { backendName, routeName, ruleIndex } from '../declaration.ts';
import { defineEvent, liveRoute, patchRoute, undoAll } from './event.ts';

export const setWeight = defineEvent({
  description: "Changes a backend's declared weight, by default in every rule.",
  fields: {
    route: routeName,
    rule: ruleIndex,
    backend: backendName,
    weight: z.int().min(0).max(LIMITS.weight).describe('The new declared weight. 0 drains the backend.'),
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
