import { defineEvent, podTarget } from './event.ts';

export const crash = defineEvent({
  description:
    'The container restarts in place: requests in flight fail and counters reset. The pod is unready for `restartTime`, or until `until`.',
  fields: podTarget,
  effects: () => ({ makesUnready: true }),
  async start(event, { fleet, clock, scenario }, lasts) {
    const comeBack = await fleet.crash(event);
    if (!lasts) clock.at(clock.nowMs() + scenario.world.restartTime, comeBack);
    return comeBack;
  },
});
