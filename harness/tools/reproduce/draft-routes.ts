import { canonicalAddress } from '../../../platform/address.ts';
import { readWeights, type WeightEntry, writeWeights } from '../../../platform/annotations/weights.ts';
import { labelName, objectName } from '../../../platform/fields.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { valueAt } from '../../../platform/json.ts';
import { clamp, sum } from '../../../platform/numbers.ts';
import { UsageError } from '../../../platform/problems.ts';
import { countOf, unknownWord } from '../../../platform/wording.ts';
import type { InspectedBackend, InspectedRoute } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { LIMITS } from '../../model/limits.ts';
import { assumed, backendsOf, type Draft, type DraftBackend, type DraftRoute, labelOf, NameBook } from './draft.ts';

/** The rules of one route. */
export type Rules = readonly [InspectedRoute, ...InspectedRoute[]];

const namesOf = ([{ namespace, name }]: Rules) => (name === null ? [] : [name, `${namespace}/${name}`]);
const matters = (rules: Rules) =>
  rules.some(
    ({ annotation, analyzers, findings }) =>
      annotation !== null ||
      analyzers.length > 0 ||
      findings.some(({ severity, code }) => severity === 'error' || code === 'endpoint-picker'),
  );

/** The routes that the user names, or else those with weights, an analyzer or an error. */
export function chooseRoutes(rules: readonly InspectedRoute[], wanted: readonly string[]) {
  const withBackends = rules.filter(({ backends, name }) => backends.length > 0 || name === null);
  const byRoute = groupBy(withBackends, (rule) =>
    rule.name === null ? rule : `${rule.kind} ${rule.namespace}/${rule.name}`,
  );
  const all = [...byRoute.values()];
  if (all.length === 0) {
    throw new UsageError(
      'nothing to reproduce: the dump holds no weights annotation, and no HTTPRoute or L4Route that names a Service',
    );
  }
  const known = all.flatMap(namesOf);
  for (const name of wanted) {
    if (!known.includes(name)) throw new UsageError(`--route: ${unknownWord('route', name, known)}`);
  }
  if (wanted.length > 0) {
    return { chosen: all.filter((route) => namesOf(route).some((name) => wanted.includes(name))), notes: [] };
  }
  const chosen = all.some(matters) ? all.filter(matters) : all;
  const others = all.length - chosen.length;
  const note = `Left out: ${countOf(others, 'route')} with no weights and no analyzer. --route takes any.`;
  return { chosen, notes: others > 0 ? [note] : [] };
}

/** For a bare annotation of which no key can be read. */
const UNNAMED_BACKEND: InspectedBackend = {
  name: 'backend',
  namespace: null,
  membersFrom: null,
  members: [],
  declaredWeight: null,
  declaredPercent: null,
  effectivePercent: null,
};

const namespaceFor = (dumped: string | null) => labelName.safeParse(dumped).data ?? labelOf(dumped ?? '', 'default');

export function draftOf(chosen: readonly Rules[], view: ClusterView, isIpv4Only: boolean): Draft {
  const addresses = chosen
    .flat()
    .flatMap(({ annotation, backends }) => [
      ...readWeights(annotation ?? '{}').entries,
      ...backends.flatMap(({ members }) => members),
    ]);
  const standIns = new StandIns(new Set(addresses.map(({ address }) => address)), isIpv4Only);
  const backends = new Backends(view, standIns);
  const routeNames = new NameBook();

  const routes = chosen.map((inspectedRules): Omit<DraftRoute, 'label'> => {
    const [first] = inspectedRules;
    const object = view.get(first.kind ?? '', first.namespace ?? '', first.name ?? '');
    const rules = inspectedRules.map((inspected) => ({
      inspected,
      timeouts: valueAt(object, 'spec', 'rules', inspected.rule, 'timeouts'),
      refs: (inspected.backends.length > 0 ? inspected.backends : [UNNAMED_BACKEND]).map((backend) => ({
        backend: backends.draft(backend, inspectedRules),
        weight: backend.declaredWeight ?? 1,
        isPool: backend.isPool,
      })),
    }));
    const namespace = namespaceFor(first.namespace);
    const wanted = objectName.safeParse(first.name).data ?? labelOf(first.name ?? '', 'route');
    const name = routeNames.claim(`${namespace}/${wanted}`).slice(namespace.length + 1);
    const dumped = first.kind
      ? { kind: first.kind, namespace: first.namespace ?? '', name: first.name ?? '' }
      : undefined;
    const own = [...new Set(backendsOf(rules))];
    const annotation = first.annotation === null ? undefined : standIns.annotationFor(first.annotation, own);
    const changes = first.history.filter((version, at) => version.annotation !== first.history[at - 1]?.annotation);
    const history = (changes.length > 1 ? changes : []).map(({ time, annotation: text }) => ({
      atMs: time === undefined ? undefined : Date.parse(time),
      annotation: text === null ? undefined : standIns.annotationFor(text, own),
    }));
    const notes = [
      !dumped && assumed('an HTTPRoute with a backend of weight 1 for each key. The dump holds only the annotation.'),
      dumped && name !== dumped.name && `This is the ${dumped.kind} ${dumped.name}.`,
      inspectedRules.some(({ rule }, index) => rule !== index) &&
        `These are the rules that name a Service: ${inspectedRules.map(({ rule }) => rule).join(', ')} in the dump.`,
      (annotation ?? null) !== first.annotation && 'The annotation has stand-in addresses, as its backends do.',
      first.capacityReduction && `Its capacity reduction of ${first.capacityReduction.percent}% is left out.`,
    ].filter((note) => typeof note === 'string');
    return { kind: first.kind ?? 'HTTPRoute', namespace, name, dumped, annotation, history, rules, notes };
  });
  const isShared = (name: string) => routes.filter((route) => route.name === name).length > 1;
  return {
    routes: routes.map((route) => ({
      ...route,
      label: isShared(route.name) ? `${route.namespace}/${route.name}` : route.name,
    })),
    backends: [...backends.drafts.values()],
  };
}

class Backends {
  readonly drafts = new Map<string, DraftBackend>();
  private readonly names = new NameBook();

  constructor(
    private readonly view: ClusterView,
    private readonly standIns: StandIns,
  ) {}

  draft(inspected: InspectedBackend, rules: Rules): DraftBackend {
    const { pods, notes } = podsOf(inspected, rules, this.view);
    // Where only annotations tell a Service's pods, two routes may tell them differently.
    const id = JSON.stringify([inspected.namespace, inspected.name, pods.map(({ address }) => address).sort()]);
    const known = this.drafts.get(id);
    if (known) return known;

    const namespace = namespaceFor(inspected.namespace);
    // A Service's name starts with a letter.
    const wanted = labelOf(inspected.name, 'backend').replace(/^\d/, 'b$&');
    const name = this.names.claim(wanted, labelOf(`${wanted}-${namespace}`, wanted));
    const addresses = this.standIns.claim(pods.map(({ address }) => address));
    const drafted = pods.map((pod, index) => {
      const address = addresses[index] as string;
      const dumpedName = pod.name ?? this.view.podAt(pod.address ?? '')?.pod;
      const object = this.view.get('Pod', inspected.namespace ?? namespace, dumpedName ?? '');
      const { isReady, address: dumpedAddress = address } = pod;
      return { name: `${name}-${index}`, address, dumpedAddress, dumpedName, isReady, object };
    });
    const renaming = name === inspected.name ? [] : [`This is ${inspected.name} of the namespace ${namespace}.`];
    const backend = { name, dumpedName: inspected.name, namespace, pods: drafted, notes: [...renaming, ...notes] };
    this.drafts.set(id, backend);
    return backend;
  }
}

interface DumpedPod {
  /** Undefined for a pod that is only assumed. */
  readonly address: string | undefined;
  readonly name: string | undefined;
  readonly isReady: boolean;
}

const POOL_KEY = /^pool-\d+$/;
const isUnknown = ({ membersFrom, members }: InspectedBackend) => membersFrom === null && members.length === 0;

/** A backend's pods, as far as the dump tells them, and what had to be assumed. */
function podsOf(backend: InspectedBackend, rules: readonly InspectedRoute[], view: ClusterView) {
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

const QUOTED_IPV6 = /"([\da-f.]*:[\da-f:.]+)"/gi;

/** In a scenario no two pods share an address, and a backend has one family. Other pods get stand-ins. */
class StandIns {
  private readonly owned = new Set<string>();
  private readonly ipv4Twins = new Map<string, string>();
  private issued = 0;

  /** `dumped` are the addresses that a stand-in must not be. */
  constructor(
    private readonly dumped: ReadonlySet<string>,
    private readonly isIpv4Only: boolean,
  ) {}

  /** The addresses of one backend's pods. */
  claim(wanted: readonly (string | undefined)[]): string[] {
    const isIpv6 = !this.isIpv4Only && wanted.every((address) => address?.includes(':'));
    return wanted.map((dumped) => {
      const address = dumped !== undefined && this.isIpv4Only ? this.asIpv4(dumped) : dumped;
      const fits = address !== undefined && address.includes(':') === isIpv6 && !this.owned.has(address);
      const given = fits ? address : this.fresh(isIpv6);
      this.owned.add(given);
      return given;
    });
  }

  /** The annotation of a route with these backends. Its text changes only where a stand-in needs it. */
  annotationFor(dumpedText: string, backends: readonly DraftBackend[]): string {
    const inFamily = (address: string) => (this.isIpv4Only ? this.asIpv4(address) : address);
    const text = dumpedText.replace(QUOTED_IPV6, (quoted, spelling: string) => {
      const address = this.isIpv4Only ? canonicalAddress(spelling) : undefined;
      return address === undefined ? quoted : `"${this.asIpv4(address)}"`;
    });
    const slots = backends.flatMap((backend) =>
      backend.pods.map((pod) => ({ backend, address: pod.address, was: inFamily(pod.dumpedAddress) })),
    );
    const { entries, problems } = readWeights(text);
    if (problems.length > 0 || slots.every(({ address, was }) => address === was)) return text;
    const moved = entries.flatMap((entry): WeightEntry[] => {
      const holders = slots.filter(({ was }) => was === entry.address);
      const hasOwnEntry = ({ backend, was }: (typeof slots)[number]) =>
        entries.some(({ key, address }) => key === backend.dumpedName && address === was);
      const meant = holders.filter((slot) => slot.backend.dumpedName === entry.key || !hasOwnEntry(slot));
      return meant.length > 0 ? meant.map(({ address }) => ({ ...entry, address })) : [entry];
    });
    const types = new Set(entries.map(({ numberType }) => numberType));
    const isWhole = moved.every(({ weight }) => Number.isSafeInteger(weight));
    return writeWeights(moved, types.has('string') ? 'string' : isWhole && !types.has('float') ? 'integer' : 'float');
  }

  private asIpv4(address: string): string {
    if (!address.includes(':')) return address;
    if (!this.ipv4Twins.has(address)) this.ipv4Twins.set(address, this.fresh(false));
    return this.ipv4Twins.get(address) as string;
  }

  /** From the ranges that are set aside for benchmarks. */
  private fresh(isIpv6: boolean): string {
    for (;;) {
      const number = ++this.issued;
      const address = isIpv6 ? `2001:2::${number.toString(16)}` : `198.19.${(number >> 8) & 255}.${number & 255}`;
      if (!this.dumped.has(address)) return address;
    }
  }
}
