import { scheduleEvents } from '../harness/behaviour/events/events.ts';
import { Fleet } from '../harness/model/fleet.ts';
import { Recording } from '../harness/model/recording.ts';
import { VirtualTime } from '../platform/virtual-time.ts';
import { loadCluster, route, service } from './manifests.ts';

/**
 * What happens to the pods of the workload `llm` after the start, with no traffic: each is `started`, `ready`, `unready`,
 * `restarted` or `ended`. A deleted server has requests to finish for as long as it may.
 */
export async function livesOf(objects, changes, front = [service('llm'), route('chat', 'llm')]) {
  const scenario = loadCluster([...objects, ...front], { duration: '10m', analyzer: 'none', ...changes });
  const [time, recording, changesSeen, known] = [new VirtualTime(), new Recording(scenario), [], new Map()];
  const clock = time.clock('events');
  let hasBegun = false;
  const see = (pod, what) => {
    const { isFirst } = known.get(pod);
    const isOld = scenario.backends.includes(pod.place.backend);
    if (hasBegun) changesSeen.push({ pod: pod.place.name, isFirst, isOld, what, seconds: clock.nowMs() / 1000 });
  };
  const update = (pods) => {
    for (const pod of pods) {
      const before = known.get(pod);
      const { isReady, phase, container } = pod;
      if (container && container !== before.container) see(pod, before.container ? 'restarted' : 'started');
      if (isReady !== before.isReady) see(pod, isReady ? 'ready' : 'unready');
      if (phase === 'ended' && before.phase !== phase) see(pod, 'ended');
      Object.assign(before, { isReady, phase, container: container ?? before.container });
    }
  };
  const create = (pods) => {
    for (const pod of pods) known.set(pod, { isReady: false, isFirst: !hasBegun });
    update(pods);
  };
  const fleet = new Fleet({ create, update, isBusy: ({ isUp }) => isUp }, recording, clock);
  await fleet.start();
  hasBegun = true;
  scheduleEvents({ scenario, clock, fleet });
  await time.runUntil(scenario.durationMs);
  const warnings = recording.notices.list().filter(({ level }) => level === 'warning');
  return { changes: changesSeen, warnings: warnings.map(({ code, subject }) => [code, subject].join(' ').trim()) };
}

/** Such as `llm-2 at 60, llm-3 at 120`. */
export const timesOf = ({ changes }, what) =>
  changes.flatMap((change) => (change.what === what ? `${change.pod} at ${change.seconds}` : [])).join(', ');
