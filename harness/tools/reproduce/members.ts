import { clamp, sum } from '../../../platform/numbers.ts';
import type { InspectedBackend, InspectedRoute } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { LIMITS } from '../../model/limits.ts';
import { assumed } from './draft.ts';

export interface DumpedPod {
  /** Undefined for a pod that is only assumed. */
  readonly address: string | undefined;
  readonly name: string | undefined;
  readonly isReady: boolean;
}

const POOL_KEY = /^pool-\d+$/;
const isUnknown = ({ membersFrom, members }: InspectedBackend) => membersFrom === null && members.length === 0;

/** A backend's pods, as far as the dump tells them, and what had to be assumed. */
export function podsOf(backend: InspectedBackend, rules: readonly InspectedRoute[], view: ClusterView) {
  if (isUnknown(backend)) return assumePods(backend, rules, view);
  const pods = backend.members.map(
    ({ address, pod, ready }): DumpedPod => ({ address, name: pod ?? undefined, isReady: ready !== false }),
  );
  if (backend.membersFrom === 'Service')
    return { pods, notes: [`The dump shows that there is no Service ${backend.name}.`] };
  const guess = assumed(`the addresses that the annotation gives ${backend.name} are its pods.`);
  return { pods, notes: backend.membersFrom === 'annotation' ? [guess] : [] };
}

function assumePods(backend: InspectedBackend, rules: readonly InspectedRoute[], view: ClusterView) {
  const loose = rules.flatMap(({ unplaced }) => unplaced.filter(({ status }) => status === 'unattributed'));
  const isError = rules.some(({ findings }) => findings.some(({ code }) => code === 'unattributed-key'));
  const keys = [...new Set(loose.map(({ key }) => key))]
    .filter((key) => POOL_KEY.test(key) || !isError)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const idOf = ({ namespace, name }: InspectedBackend) => `${namespace}/${name}`;
  const unknown = [...new Set(rules.flatMap(({ backends }) => backends.filter(isUnknown).map(idOf)))];
  const key = keys[unknown.indexOf(idOf(backend))];
  if (key === undefined) {
    const declared = view
      .workloadsBehind(backend.namespace ?? 'default', backend.name)
      .map(({ replicas }) => Number(replicas) || 1);
    const length = clamp(Math.floor(sum(declared)), 1, LIMITS.pods);
    const pods = Array.from({ length }, (): DumpedPod => ({ address: undefined, name: undefined, isReady: true }));
    const count = length === 1 ? 'one pod' : `${length} pods`;
    return { pods, notes: [assumed(`${backend.name} has ${count}. The dump shows none of its endpoints.`)] };
  }
  const addresses = new Set(loose.filter((entry) => entry.key === key).map(({ address }) => address));
  return {
    pods: [...addresses].map((address): DumpedPod => ({ address, name: undefined, isReady: true })),
    notes: [assumed(`the key ${key} stands for ${backend.name}, by their order, and lists its pods.`)],
  };
}
