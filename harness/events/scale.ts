import * as z from 'zod';
import { LIMITS } from '../scenario/limits.ts';
import { defineEvent } from './event.ts';

export const scale = defineEvent({
  fields: { backend: z.string(), pods: z.int().min(0).max(LIMITS.pods) },
  async start({ backend, pods }, { fleet }) {
    const before = await fleet.scale(backend, pods);
    return async () => void (await fleet.scale(backend, before));
  },
});
