import type { Scope } from '../../../platform/annotations/weights.ts';
import { POOL_KIND } from '../../../platform/routes.ts';
import type { InspectedRoute } from '../../../reports/inspect/result.ts';
import { MAX_MODEL_PODS } from '../../environments/kind/refusals.ts';
import {
  type Draft,
  type DraftBackend,
  type DraftPod,
  type DraftRoute,
  type DraftRule,
  type Noted,
  type Sections,
  under,
} from './draft.ts';
import type { Hardware } from './hardware.ts';

const MAX_PODS_NAMED = 12;

const namespaceKey = (namespace: string, implied = 'default') => (namespace === implied ? {} : { namespace });

export function backendItem({ name, namespace, pods, notes }: DraftBackend, hardware: Hardware): Noted {
  const original = ({ dumpedName, address, dumpedAddress }: DraftPod) =>
    [dumpedName, address !== dumpedAddress && dumpedAddress].filter(Boolean).join(' at ');
  const renamed = pods.filter((pod) => ![pod.name, ''].includes(original(pod)));
  const pairs = renamed.slice(0, MAX_PODS_NAMED).map((pod) => `${pod.name} is ${original(pod)}`);
  const legend = pairs.length > 0 ? [`${pairs.join(', ')}${renamed.length > pairs.length ? ', and so on' : ''}.`] : [];
  const addresses = pods.length > 0 ? { addresses: pods.map(({ address }) => address) } : {};
  return {
    value: { name, ...namespaceKey(namespace), pods: pods.length, ...hardware.fields, ...addresses },
    notes: [...notes, ...legend, ...hardware.notes],
  };
}

export const workerItems = ({ workers }: Hardware): Noted[] =>
  workers.map(({ name, pods, hardware: { fields, notes } }) => ({ value: { name, pods, ...fields }, notes }));

export function routeItem({ name, namespace, kind, rules, annotation, notes }: DraftRoute, scope?: Scope): Noted {
  const ruleOf = ({ refs, timeouts }: DraftRule) => ({
    backendRefs: refs.map(({ backend, weight, isPool }) => ({
      name: backend.name,
      ...(isPool && { kind: POOL_KIND }),
      ...namespaceKey(backend.namespace, namespace),
      weight,
    })),
    ...(timeouts !== undefined && { timeouts }),
  });
  const listed = rules.map(ruleOf);
  return {
    value: {
      name,
      ...namespaceKey(namespace),
      ...(kind !== 'HTTPRoute' && { kind }),
      ...(listed.length === 1 ? listed[0] : { rules: listed }),
      ...(scope && { scope }),
      ...(annotation !== undefined && { annotation }),
    },
    notes,
  };
}

/** An analyzer that continues writes its weights as the dump's were written. */
export function styleSections(
  rules: readonly InspectedRoute[],
  { scope, notes }: { scope: Scope; notes: string[] },
): Sections {
  const types = rules.flatMap(({ numberTypes }) => numberTypes);
  const numbers = (['string', 'float'] as const).find((type) => types.includes(type));
  const keys = rules.some(({ annotation }) => /"pool-\d+"/.test(annotation ?? '')) ? 'pool' : undefined;
  const isPlain = scope === 'route' && notes.length === 0;
  const annotation = { ...(!isPlain && { scope }), ...(keys && { keys }), ...(numbers && { numbers }) };
  return {
    ...(Object.keys(annotation).length > 0 && { annotation: { value: annotation, notes } }),
    ...(!isPlain && { ingress: { value: { scope } } }),
  };
}

export function kindObstacles({ backends }: Draft): string[] {
  const pods = backends.flatMap(({ pods }) => pods);
  return [
    pods.some(({ address }) => address.includes(':')) && 'kind has no IPv6 pods. Reproduce with --ipv4 to run there.',
    pods.length > MAX_MODEL_PODS && `kind holds ${MAX_MODEL_PODS} model pods. --route may leave fewer.`,
  ].filter((obstacle) => typeof obstacle === 'string');
}

export const silenceEvents = (backends: readonly (readonly [name: string, Hardware])[]): Noted[] =>
  backends
    .filter(([, { hasMetrics }]) => !hasMetrics)
    .map(([backend]) => ({
      value: { at: '0s', do: 'lose-metrics', backend },
      notes: ['It has no metrics of its own.'],
    }));

/** What is wrong with the pods from the start. */
export function faultSections(backends: ReadonlyMap<DraftBackend, Hardware>, later: readonly Noted[] = []): Sections {
  const unready = [...backends.keys()].flatMap(({ pods }) => pods.filter(({ isReady }) => !isReady));
  const crashes = unready.map(({ name }) => ({ at: '0s', do: 'crash', pod: name }));
  const silences = silenceEvents([...backends].map(([{ name }, hardware]) => [name, hardware]));
  const lasting = { value: { restartTime: '30d' }, notes: ['So that unready pods stay so.'] };
  const events = [...under('Not ready in the dump.', crashes), ...silences, ...later];
  return { events, ...(unready.length > 0 && { assumptions: lasting }) };
}
