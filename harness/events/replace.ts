import * as z from 'zod';
import { defineEvent, podTarget } from './event.ts';

export const replace = defineEvent({
  fields: { ...podTarget, reuseAddress: z.boolean().default(false) },
  async start(event, { fleet }, lasts) {
    const createReplacements = await fleet.replace(event, event.reuseAddress);
    if (!lasts) await createReplacements();
    return createReplacements;
  },
});
