import * as z from 'zod';
import type { Undo } from '../../model/fleet.ts';
import { DEFAULT_STRATEGY } from '../../model/rolling-update.ts';
import { backendName } from '../declaration.ts';
import { defineEvent, undoAll } from './event.ts';

const AN_AMOUNT = 'expected a whole number of pods, or a percent such as 25%';
export const podsOrPercent = z.union([z.int().min(0), z.string().regex(/^\d{1,4}%$/, AN_AMOUNT)], AN_AMOUNT);

export const rollout = defineEvent({
  description:
    "Replaces the pods of the backend, or of all, as their controllers would, with the keys under `to` changed. A Deployment's new pods get new numbers. At `until` it is rolled back.",
  fields: {
    backend: backendName.optional(),
    maxSurge: podsOrPercent
      .optional()
      .describe('How many pods there may be beyond the replicas. By default, as its manifest says, or 25%.'),
    maxUnavailable: podsOrPercent
      .optional()
      .describe('How many fewer than the replicas may be ready. By default, as its manifest says, or 25%.'),
    to: z.record(z.string(), z.unknown()).default({}).describe('The keys of the backend that change.'),
  },
  problems: ({ maxSurge, maxUnavailable }) =>
    [maxSurge, maxUnavailable].every((amount) => Number.parseInt(String(amount), 10) === 0)
      ? [{ field: 'maxUnavailable', message: 'may not be 0 when maxSurge is 0, since no pod could be replaced' }]
      : [],
  async start({ to, maxSurge, maxUnavailable }, { fleet, overlaps }) {
    const undos: Undo[] = [];
    for (const template of to) {
      const controller = fleet.controllerOf(template);
      const before = controller.template;
      const usual = before.strategy ?? DEFAULT_STRATEGY;
      const strategy = {
        ...usual,
        maxSurge: maxSurge ?? usual.maxSurge,
        maxUnavailable: maxUnavailable ?? usual.maxUnavailable,
        ...((maxSurge ?? maxUnavailable) !== undefined && { recreates: false }),
      };
      if (usual.isHeld) fleet.warnOfNoEffect(`${template.id} ${usual.ordinals ? 'updates OnDelete' : 'is paused'}`);
      await controller.rollOut(template, strategy);
      undos.push(overlaps.add(`template ${template.id}`, () => controller.rollOut(before, strategy)));
    }
    return undoAll(undos);
  },
});
