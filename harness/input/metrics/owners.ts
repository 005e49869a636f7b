import { addressOfInstance } from '../../../platform/address.ts';
import { groupBy } from '../../../platform/grouping.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import type { RecordedSeries } from '../dump/dump.ts';
import { isGpuMetric, type KnownPod } from './pod-metrics.ts';

/** The same pod comes more than once where several Services select it. Text says why there is no owner. */
export type Owners = readonly KnownPod[] | string;

const USUAL_LABELS = [
  'pod',
  'exported_pod',
  'kubernetes_pod_name',
  'instance',
  'job',
  'service',
  'container',
  'model_name',
];
const podLabelOf = (labels: Labels) => labels.exported_pod ?? labels.pod ?? labels.kubernetes_pod_name;
const namespaceLabelOf = (labels: Labels) =>
  labels.exported_namespace ?? labels.namespace ?? labels.kubernetes_namespace;

function onlyOne(candidates: readonly KnownPod[], none: string, several: string): Owners {
  const identities = new Set(candidates.map(({ namespace, name, address }) => `${namespace}/${name ?? address}`));
  if (identities.size === 1) return candidates;
  return identities.size === 0 ? none : several;
}

function byLabels(labels: Labels, pods: readonly KnownPod[]): Owners {
  const [name, namespace] = [podLabelOf(labels), namespaceLabelOf(labels)];
  const near = pods.filter((pod) => (namespace ?? pod.namespace) === (pod.namespace ?? namespace));
  const named = near.filter((pod) => name !== undefined && pod.name === name);
  // DCGM's instance is its exporter. An address can be reused, so it never outvotes a name.
  const address = isGpuMetric(labels.__name__ ?? '') ? undefined : addressOfInstance(labels.instance ?? '');
  const placed = near.filter((pod) => pod.address === address && (name ?? pod.name) === (pod.name ?? name));
  return onlyOne(
    placed.length > 0 ? placed : named,
    'their labels name no pod of a route',
    'their labels fit several pods',
  );
}

/** Whether `word` is in `text` with no letter or digit beside it. */
function mentions(text: string, word: string): boolean {
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
    if (!/[a-z0-9]/i.test((text[at - 1] ?? '') + (text[at + word.length] ?? ''))) return true;
  }
  return false;
}

function byPath(path: string, pods: readonly KnownPod[]): Owners {
  const wordsOf = ({ name, address }: KnownPod) => [
    ...(name === undefined ? [] : [name]),
    ...[address, address.replace(/[.:]/g, '-'), address.replace(/[.:]/g, '_')],
  ];
  const parts = path.split(/[/\\]/).reverse();
  const found = parts
    .map((part) => pods.flatMap((pod) => wordsOf(pod).flatMap((word) => (mentions(part, word) ? { pod, word } : []))))
    .find((matches) => matches.length > 0);
  // `llama-1` is also in `llama-1-canary`.
  const whole = (found ?? [])
    .filter(({ word }) => !found?.some((other) => other.word !== word && other.word.includes(word)))
    .map(({ pod }) => pod);
  const isTwin = (pod: KnownPod) => whole.some((other) => other.name === pod.name && other.namespace !== pod.namespace);
  const placed = whole.filter((pod) => !isTwin(pod) || (pod.namespace !== undefined && mentions(path, pod.namespace)));
  return onlyOne(
    [...new Set(placed.length > 0 ? placed : whole)],
    "they have no pod or instance label, and the file's name has no pod's name or address",
    "they have no pod or instance label, and the file's name fits several pods",
  );
}

/** Tells whose a series is, from its labels or else from its file's name. */
export function ownersAmong(pods: readonly KnownPod[]): (series: RecordedSeries) => Owners {
  const known = new Map<string, Owners>();
  const byWord = new Map([...groupBy(pods, ({ address }) => address), ...groupBy(pods, ({ name }) => name)]);
  return ({ labels, place }) => {
    const isGpu = isGpuMetric(labels.__name__ ?? '');
    const clues = [podLabelOf(labels), labels.instance];
    // An exporter's page covers its whole node, whatever the file is called.
    const isLabelled = isGpu || clues.some((clue) => clue !== undefined);
    const key = JSON.stringify(isLabelled ? [...clues, namespaceLabelOf(labels), isGpu] : place.file);
    const owners = known.get(key) ?? (isLabelled ? byLabels(labels, pods) : byPath(place.file, pods));
    known.set(key, owners);
    if (typeof owners !== 'string') return owners;
    // Some collectors name the pod in a label of their own.
    const namespace = namespaceLabelOf(labels);
    const others = Object.entries(labels).filter(([label]) => !isGpu || /pod/i.test(label));
    const named = others.flatMap(([label, value]) => (USUAL_LABELS.includes(label) ? [] : (byWord.get(value) ?? [])));
    return onlyOne(
      [...new Set(named)].filter((pod) => (namespace ?? pod.namespace) === (pod.namespace ?? namespace)),
      owners,
      owners,
    );
  };
}
