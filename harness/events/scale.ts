import * as z from 'zod';
import { LIMITS } from '../scenario/limits.ts';
import { defineEvent } from './event.ts';

export const scale = defineEvent({
  fields: { backend: z.string(), pods: z.int().min(0).max(LIMITS.pods) },
  async start({ backend, pods }, { fleet, overlaps }) {
    const before = await fleet.scale(backend, pods);
    return overlaps.add(`pods ${backend}`, async () => void (await fleet.scale(backend, before)));
  },
});
