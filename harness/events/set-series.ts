import * as z from 'zod';
import { defineEvent, podTarget } from './event.ts';

export const setSeries = defineEvent({
  fields: { ...podTarget, name: z.string(), labels: z.record(z.string(), z.string()).default({}), value: z.number() },
  start: ({ name, labels, value, ...target }, { fleet }) =>
    fleet.afflict(target, { series: [{ name, labels, value }] }),
});
