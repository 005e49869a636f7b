import { defineEvent, podTarget } from './event.ts';

export const crash = defineEvent({
  fields: podTarget,
  async start(event, { fleet, clock, scenario }, lasts) {
    const comeBack = await fleet.crash(event);
    if (!lasts) clock.at(clock.nowMs() + scenario.world.restartTime, comeBack);
    return comeBack;
  },
});
