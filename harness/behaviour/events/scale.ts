import * as z from 'zod';
import type { Undo } from '../../model/fleet.ts';
import { LIMITS } from '../../model/limits.ts';
import { backendsNamed, resized } from '../../model/scenario.ts';
import { backendName } from '../declaration.ts';
import { defineEvent, undoAll } from './event.ts';

export const scale = defineEvent({
  description: 'The backend now has this many pods.',
  fields: { backend: backendName, pods: z.int().min(0).max(LIMITS.pods).describe('How many pods it now has.') },
  effects: ({ backend, pods }) => ({ resize: { backend, pods } }),
  async start({ backend, pods }, { scenario, fleet, overlaps }) {
    const controllers = backendsNamed(scenario.backends, backend).map((plan) => fleet.controllerOf(plan));
    const sizes = resized(
      controllers.map(({ replicas }) => replicas),
      pods,
    );
    const undos: Undo[] = [];
    for (const [at, controller] of controllers.entries()) {
      const before = controller.replicas;
      await controller.scale(sizes[at] as number);
      undos.push(overlaps.add(`pods ${controller.template.id}`, () => controller.scale(before)));
    }
    return undoAll(undos);
  },
});
