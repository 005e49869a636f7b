import * as z from 'zod';
import { isObject, listAt, valueAt } from '../../platform/json.ts';
import { defineEvent } from './event.ts';
import { liveRoute } from './live-route.ts';

export const setWeight = defineEvent({
  fields: {
    route: z.string(),
    rule: z.int().min(0).optional(),
    backend: z.string(),
    weight: z.int().min(0).max(1_000_000),
  },
  async start({ route, rule, backend, weight }, stage) {
    const write = (weightAt: (ruleIndex: number, refIndex: number) => unknown) => {
      const object = liveRoute(stage, route);
      const rules = structuredClone(listAt(object, 'spec', 'rules'));
      rules.forEach((each, ruleIndex) => {
        listAt(each, 'backendRefs').forEach((ref, refIndex) => {
          if (isObject(ref) && ref.name === backend && ruleIndex === (rule ?? ruleIndex))
            ref.weight = weightAt(ruleIndex, refIndex);
        });
      });
      return stage.cluster.patch(object, { spec: { rules } });
    };
    const before = liveRoute(stage, route);
    await write(() => weight);
    return () =>
      write(
        (ruleIndex, refIndex) => valueAt(before, 'spec', 'rules', ruleIndex, 'backendRefs', refIndex, 'weight') ?? 1,
      );
  },
});
