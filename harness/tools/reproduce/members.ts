import type { InspectedBackend, InspectedRoute } from '../../../reports/inspect/result.ts';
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
export function podsOf(backend: InspectedBackend, rules: readonly InspectedRoute[]) {
  if (isUnknown(backend)) return assumePods(backend, rules);
  const pods = backend.members.map(
    ({ address, pod, ready }): DumpedPod => ({ address, name: pod ?? undefined, isReady: ready !== false }),
  );
  if (backend.membersFrom === 'Service')
    return { pods, notes: [`The dump shows that there is no Service ${backend.name}.`] };
  const guess = assumed(`the addresses that the annotation gives ${backend.name} are its pods.`);
  return { pods, notes: backend.membersFrom === 'annotation' ? [guess] : [] };
}

function assumePods(backend: InspectedBackend, rules: readonly InspectedRoute[]) {
  const loose = rules.flatMap(({ unplaced }) => unplaced.filter(({ status }) => status === 'unattributed'));
  const isError = rules.some(({ findings }) => findings.some(({ code }) => code === 'unattributed-key'));
  const keys = [...new Set(loose.map(({ key }) => key))]
    .filter((key) => POOL_KEY.test(key) || !isError)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const idOf = ({ namespace, name }: InspectedBackend) => `${namespace}/${name}`;
  const unknown = [...new Set(rules.flatMap(({ backends }) => backends.filter(isUnknown).map(idOf)))];
  const key = keys[unknown.indexOf(idOf(backend))];
  if (key === undefined) {
    const pods: DumpedPod[] = [{ address: undefined, name: undefined, isReady: true }];
    return { pods, notes: [assumed(`${backend.name} has one pod. The dump shows none of its endpoints.`)] };
  }
  const addresses = new Set(loose.filter((entry) => entry.key === key).map(({ address }) => address));
  return {
    pods: [...addresses].map((address): DumpedPod => ({ address, name: undefined, isReady: true })),
    notes: [assumed(`the key ${key} stands for ${backend.name}, by their order, and lists its pods.`)],
  };
}
