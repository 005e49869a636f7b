import { defineEvent, podTarget } from './event.ts';

export const crash = defineEvent({
  description:
    'The container restarts in place: requests in flight fail and counters reset. The pod is unready for `restartTime`, or until `until`.',
  fields: podTarget,
  effects: () => ({ makesUnready: true }),
  start: (event, { fleet, scenario }, lasts) =>
    fleet.actOn(event, (pod) => pod.crash(lasts ? undefined : scenario.world.restartTime)),
});

export const unready = defineEvent({
  description: 'The pods leave their Services, and keep their requests, counters and cache.',
  fields: podTarget,
  effects: () => ({ makesUnready: true }),
  start: (event, { fleet }) => fleet.actOn(event, (pod) => pod.withdraw()),
});
