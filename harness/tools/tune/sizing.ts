import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { countOf, listOf, unknownWord } from '../../../platform/wording.ts';
import type { Sizing, SizingPoint } from '../../../reports/tune/result.ts';
import { portableDocument } from '../../input/scenario/load-scenario.ts';
import { LIMITS } from '../../model/limits.ts';
import { type BackendPlan, backendsNamed, type Scenario } from '../../model/scenario.ts';

const MAX_GROWTH = 8;
const LOAD_RANGE = { least: 1 / 16, most: 16 };
/** Halvings of a doubling, which leave the multiple known to within 5%. */
const LOAD_STEPS = 4;

/** How a scenario's pods and load are changed with `--set`. It is plain JSON. */
export interface Resizing {
  readonly backend: string;
  readonly pods: number;
  /** The backend's place in the scenario's own list, which is past its end where only a manifest has it. */
  readonly index: number;
  readonly addresses: readonly unknown[];
  /** The keys that are in proportion to the load, with their values. A trace's speed is not among them. */
  readonly amounts: readonly (readonly [key: string, value: number])[];
}

/** Text says why it cannot be resized. */
export function resizingOf(scenario: Scenario, set: readonly string[], wanted: string | undefined): Resizing | string {
  const serving = scenario.backends.filter(({ graph }) => !graph);
  const names = [...new Set(serving.map(({ name }) => name))];
  const workloads = backendsNamed(serving, wanted ?? (names.length === 1 ? names.join() : ''));
  const [backend] = workloads;
  if (!backend)
    return wanted === undefined
      ? `has several backends; choose ${listOf(names)} with --backend`
      : unknownWord('backend', wanted, names);
  const isScaled = ({ autoscaler, names }: BackendPlan) =>
    autoscaler || scenario.events.some(({ effects }) => names.includes(effects.resize?.backend ?? ''));
  const name = wanted ?? backend.name;
  if (workloads.some(isScaled)) {
    return `${name} is scaled during the run, so it has no one number of pods`;
  }
  const limit = scenario.supplies.find(({ resource }) => workloads.some(({ needs }) => needs[resource]));
  if (limit) return `${name} is bounded by ${limit.subject}, so leave that out to find how many pods it needs`;
  const document = portableDocument(scenario, set);
  const listed = listAt(document, 'backends').map((item) => textAt(item, 'name'));
  const amounts = listAt(document, 'load').flatMap((load, at) =>
    ['rate', 'rate.from', 'rate.to', 'rate.scale', 'burst.rate', 'concurrency'].flatMap((key) => {
      const value =
        valueAt(load, ...key.split('.')) ?? (key === 'rate.scale' && valueAt(load, 'rate', 'file') ? 1 : undefined);
      return typeof value === 'number' ? [[`load[${at}].${key}`, value] as const] : [];
    }),
  );
  return {
    backend: name,
    pods: sum(workloads.map(({ pods }) => pods)),
    amounts,
    addresses: listAt(document, 'backends', listed.indexOf(name), 'addresses'),
    index: listed.includes(name) ? listed.indexOf(name) : listed.length,
  };
}

/** Checks and addresses may be of pods that are no longer there, and neither affects the traffic. */
export const withPods = ({ backend, index, addresses }: Resizing, pods: number) => [
  'expect=[]',
  `backends[${index}].name=${JSON.stringify(backend)}`,
  `backends[${index}].pods=${pods}`,
  ...(addresses.length > pods ? [`backends[${index}].addresses=${JSON.stringify(addresses.slice(0, pods))}`] : []),
];

export const withLoad = ({ amounts }: Resizing, multiple: number) =>
  amounts.map(
    ([key, value]) =>
      `${key}=${key.endsWith('concurrency') ? Math.ceil(value * multiple) : Number((value * multiple).toPrecision(6))}`,
  );

export type TrySize = (
  change: { readonly pods: number } | { readonly loadMultiple: number },
) => Promise<Omit<SizingPoint, 'pods' | 'loadMultiple'>>;

/** By bisection, since more pods or less load never serve worse. With no `counts`, it looks above the present number. */
export async function size(
  { backend, pods: present }: Resizing,
  counts: readonly number[] | undefined,
  attempt: TrySize,
): Promise<Omit<Sizing, 'attainmentPercent' | 'seeds'>> {
  const tried: SizingPoint[] = [];
  const meets = async (pods: number, loadMultiple = 1) => {
    const known = tried.find((point) => point.pods === pods && point.loadMultiple === loadMultiple);
    const point = known ?? { pods, loadMultiple, ...(await attempt(pods === present ? { loadMultiple } : { pods })) };
    if (!known) tried.push(point);
    return point.meetsObjective;
  };

  const carriesLoad = await meets(present);
  let choices = counts ?? [];
  for (let from = present; !counts && from < Math.min(MAX_GROWTH * Math.max(1, present), LIMITS.pods); ) {
    const until = Math.min(Math.max(1, 2 * from), LIMITS.pods);
    choices = Array.from({ length: until - from }, (_, more) => from + 1 + more);
    if (await meets(until)) break;
    from = until;
  }
  let [low, high] = [0, choices.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await meets(choices[middle] as number)) high = middle;
    else low = middle + 1;
  }

  const factor = carriesLoad ? 2 : 0.5;
  let edge = 1;
  const isInRange = (multiple: number) => multiple >= LOAD_RANGE.least && multiple <= LOAD_RANGE.most;
  while (isInRange(edge * factor) && (await meets(present, edge * factor)) === carriesLoad) edge *= factor;
  let [carried, beyond] = carriesLoad ? [edge, 2 * edge] : [edge / 2, edge];
  for (let step = 0; step < LOAD_STEPS && isInRange(edge * factor); step++) {
    const middle = Number(Math.sqrt(carried * beyond).toPrecision(3));
    if (await meets(present, middle)) carried = middle;
    else beyond = middle;
  }
  tried.sort((a, b) => a.pods - b.pods || a.loadMultiple - b.loadMultiple);
  return {
    backend,
    pods: present,
    podsNeeded: choices[low] ?? null,
    loadMultiple: isInRange(carried) ? carried : null,
    tried,
  };
}

export function sizingAdvice({ backend, pods, podsNeeded, loadMultiple, attainmentPercent, tried }: Sizing): string[] {
  const goodputOf = (count: number) => {
    const { goodputPercent, worstWindow } =
      tried.find((point) => point.pods === count && point.loadMultiple === 1) ?? {};
    const atWorst = worstWindow ? ` (${worstWindow.goodputPercent.mean?.toFixed(1)}% in the worst window)` : '';
    return `${goodputPercent?.mean?.toFixed(1)}%${atWorst}`;
  };
  const missed = tried.filter((point) => point.loadMultiple === 1 && !point.meetsObjective).map((point) => point.pods);
  const most = Math.max(0, ...missed);
  const isPresentEnough = !missed.includes(pods);
  const goal = `serve ${attainmentPercent}% of requests within the limits`;
  const carried =
    loadMultiple === null
      ? `less than ${LOAD_RANGE.least} times`
      : `${loadMultiple === LOAD_RANGE.most ? 'at least' : 'up to'} ${loadMultiple} times`;
  return [
    podsNeeded === null
      ? `No number of pods of ${backend} that was ${isPresentEnough ? 'listed' : 'tried'} can ${goal}: ${most} serve ${goodputOf(most)}.`
      : `It takes ${most < podsNeeded - 1 ? 'at most ' : ''}${countOf(podsNeeded, 'pod')} of ${backend} to ${goal}. They serve ${goodputOf(podsNeeded)}${podsNeeded === pods ? '' : `, where the present ${pods} serve ${goodputOf(pods)}`}.`,
    `The present ${countOf(pods, 'pod')} can carry ${carried} this load.`,
  ];
}
