import { readWeights } from '../../../platform/annotations/weights.ts';
import { labelName, objectName } from '../../../platform/fields.ts';
import { valueAt } from '../../../platform/json.ts';
import type { InspectedBackend } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import type { Rules } from './choose-routes.ts';
import { assumed, type Draft, type DraftBackend, type DraftRoute } from './draft.ts';
import { podsOf } from './members.ts';
import { labelOf, NameBook } from './names.ts';
import { StandIns } from './stand-ins.ts';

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
    const own = [...new Set(rules.flatMap(({ refs }) => refs.map(({ backend }) => backend)))];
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
    backends: backends.all,
  };
}

class Backends {
  private readonly drafts = new Map<string, DraftBackend>();
  private readonly names = new NameBook();

  constructor(
    private readonly view: ClusterView,
    private readonly standIns: StandIns,
  ) {}

  get all(): DraftBackend[] {
    return [...this.drafts.values()];
  }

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
