import * as z from 'zod';
import type { PodFaults } from '../../../mocks/pod.ts';
import { defineEvent, podTarget } from './event.ts';

const factor = (least: number) => z.number().min(least).max(10_000).describe('How many times as long each step takes.');

export const slowDown = defineEvent({
  description: 'Steps take `factor` times as long.',
  fields: { ...podTarget, factor: factor(0.01) },
  start: (event, { fleet }) => fleet.applyFault(event, { slowdown: event.factor }),
});

export const thermalThrottle = defineEvent({
  description: 'Steps take `factor` times as long, and DCGM shows the cut clocks.',
  fields: { ...podTarget, factor: factor(1).default(2) },
  start: (event, { fleet }) => fleet.applyFault(event, { thermalSlowdown: event.factor }),
});

export const xid = defineEvent({
  description: 'DCGM reports an XID error.',
  fields: { ...podTarget, code: z.int().min(1).max(999).describe('The XID that DCGM reports.') },
  start: (event, { fleet }) => fleet.applyFault(event, { xid: event.code }),
});

const plainFault = (fault: Partial<PodFaults>, description: string) =>
  defineEvent({ description, fields: podTarget, start: (event, { fleet }) => fleet.applyFault(event, { ...fault }) });

export const failRequests = plainFault({ failing: true }, 'The pods stay ready, and fail every request at once.');
export const loseMetrics = plainFault({ metricsLost: true }, 'Scrapes of the pods fail.');
export const freezeMetrics = plainFault({ metricsFrozen: true }, "The pods' gauges keep their last value.");
export const hang = plainFault(
  { hung: true },
  'The pods stay ready and take requests, but make no token, and their gauges stand still.',
);
