import * as z from 'zod';
import type { PodFaults } from '../../mocks/pod.ts';
import { defineEvent, podTarget } from './event.ts';

const factor = z.number().min(0.01).max(10_000);

export const slowDown = defineEvent({
  fields: { ...podTarget, factor },
  start: (event, { fleet }) => fleet.afflict(event, { slowdown: event.factor }),
});

export const thermalThrottle = defineEvent({
  fields: { ...podTarget, factor: factor.min(1).default(2) },
  start: (event, { fleet }) => fleet.afflict(event, { thermalSlowdown: event.factor }),
});

export const xid = defineEvent({
  fields: { ...podTarget, code: z.int().min(1).max(999) },
  start: (event, { fleet }) => fleet.afflict(event, { xid: event.code }),
});

const plainFault = (fault: Partial<PodFaults>) =>
  defineEvent({ fields: podTarget, start: (event, { fleet }) => fleet.afflict(event, { ...fault }) });

export const failRequests = plainFault({ failing: true });
export const loseMetrics = plainFault({ metricsLost: true });
export const freezeMetrics = plainFault({ metricsFrozen: true });
