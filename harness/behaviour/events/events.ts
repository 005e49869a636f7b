import type { Undo } from '../../model/fleet.ts';
import { apply } from './apply.ts';
import { crash, unready } from './crash.ts';
import { deleteAnalyzer } from './delete-analyzer.ts';
import type { EventKind } from './event.ts';
import { Overlaps, type Stage } from './event.ts';
import { prometheusDown, restartAnalyzer } from './outages.ts';
import * as faults from './pod-faults.ts';
import { replace } from './replace.ts';
import { rollout } from './rollout.ts';
import { scale } from './scale.ts';
import { setAnnotation } from './set-annotation.ts';
import { setSeries } from './set-series.ts';
import { setWeight } from './set-weight.ts';

export const EVENTS: Record<string, EventKind> = {
  'slow-down': faults.slowDown,
  'thermal-throttle': faults.thermalThrottle,
  xid: faults.xid,
  crash,
  unready,
  replace,
  scale,
  rollout,
  hang: faults.hang,
  'delay-requests': faults.delayRequests,
  'fail-requests': faults.failRequests,
  'lose-metrics': faults.loseMetrics,
  'freeze-metrics': faults.freezeMetrics,
  'set-series': setSeries,
  'set-weight': setWeight,
  'set-annotation': setAnnotation,
  apply,
  'prometheus-down': prometheusDown,
  'restart-analyzer': restartAnalyzer,
  'delete-analyzer': deleteAnalyzer,
};

/** At one instant, what ends does so before anything begins. Otherwise the file's order holds. */
export function scheduleEvents(parts: Omit<Stage, 'overlaps'>): void {
  const stage = { ...parts, overlaps: new Overlaps() };
  const { events } = stage.scenario;
  const undos: Promise<Undo | undefined>[] = [];
  events.forEach(({ untilMs }, index) => {
    if (untilMs !== undefined) stage.clock.at(untilMs, async () => (await undos[index])?.());
  });
  events.forEach((event, index) => {
    stage.clock.at(event.atMs, async () => {
      undos[index] = Promise.resolve(EVENTS[event.do]?.start(event.fields, stage, event.untilMs !== undefined));
      await undos[index];
    });
  });
}
