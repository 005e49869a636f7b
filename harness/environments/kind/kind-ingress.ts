import { CONTROL, type IngressConfig, type IngressEntry, PORTS } from '../../../mocks/http/protocol.ts';
import type { RouteView } from '../../../mocks/ingress/route-state.ts';
import type { Policy } from '../../../mocks/ingress/settings.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { type KubeObject, objectId } from '../../../platform/cluster.ts';
import { sum } from '../../../platform/numbers.ts';
import { backendRefsByRule, isRouteKind, ROUTE_GROUPS, routeId } from '../../../platform/routes.ts';
import { backendsNamed, type LoadTarget, targetsOf } from '../../model/scenario.ts';
import { ingressSettingsOf } from '../environment.ts';
import { grant, readOnly, serviceAccount } from './manifests.ts';
import { scenarioPod } from './names.ts';
import type { Endpoint, Site } from './site.ts';

const NAME = 'ingress';
const FIRST_PORT = 10_000;

/** The ingress pod of one scenario. */
export class KindIngress {
  control: Endpoint = { address: '', port: PORTS.ingressControl };
  /** Each that is a rule has a port of its own. */
  private readonly targets: readonly LoadTarget[];

  constructor(
    private readonly site: Site,
    private readonly policy: Policy,
  ) {
    this.targets = site.scenario.load.flatMap(targetsOf).map(({ target }) => target);
  }

  async start(): Promise<void> {
    const { site, policy } = this;
    const { names, scenario } = site;
    const config: IngressConfig = {
      namespaces: names.workloadNamespaces,
      settings: ingressSettingsOf(scenario, policy),
      listeners: this.targets.flatMap((target, index) =>
        'route' in target ? { port: FIRST_PORT + index, route: names.realRoute(target.route), rule: target.rule } : [],
      ),
    };
    const rights = [
      readOnly(Object.values(ROUTE_GROUPS).flat(), ['httproutes', 'l4routes']),
      readOnly([''], ['services']),
      readOnly(['discovery.k8s.io'], ['endpointslices']),
    ];
    await site.apply([
      serviceAccount(NAME, names.system),
      ...grant(NAME, names.system, names.workloadNamespaces, rights),
    ]);
    const spec = { serviceAccountName: NAME, automountServiceAccountToken: true };
    this.control = await site.startMock('ingress', NAME, config, spec);
  }

  endpointFor(target: LoadTarget): Endpoint {
    return { address: this.control.address, port: FIRST_PORT + this.targets.indexOf(target) };
  }

  /** Waits until it has every route's pods and any pinned annotation, so that the first request finds them. */
  async settle(): Promise<void> {
    const { backends, objects } = this.site.scenario;
    const podsOf = (name: string) => sum(backendsNamed(backends, name).map(({ pods }) => pods));
    const isLearnt = (route: KubeObject, view: RouteView | undefined) => {
      const isPinned = this.policy === 'analyzer' && route.metadata.annotations?.[WEIGHTS_ANNOTATION] !== undefined;
      const pods = sum(backendRefsByRule(route).flatMap((refs) => refs.map(({ name }) => podsOf(name))));
      return view?.rules.flat().length === pods && (view.annotation !== null || !isPinned);
    };
    await this.site.until('the ingress to learn of the routes and their pods', async () => {
      const entries = await this.entries();
      const views = new Map(entries.flatMap((entry) => ('view' in entry ? [[routeId(entry.route), entry.view]] : [])));
      return objects.every((object) => !isRouteKind(object.kind) || isLearnt(object, views.get(objectId(object))));
    });
  }

  async record(startMs: number): Promise<void> {
    const { recording } = this.site;
    for (const entry of await this.entries()) {
      const atMs = Math.round(entry.atMs - startMs);
      if ('code' in entry) {
        if (atMs > 0 || entry.code.startsWith('bad-'))
          recording.addIngressWarning(entry.route, Math.max(0, atMs), entry.code, entry.message);
        continue;
      }
      const rules = entry.view.rules.map((members) =>
        members.map((member) => ({ ...member, pod: scenarioPod(member.pod) })),
      );
      recording.addView(entry.route, Math.max(0, atMs), { ...entry.view, rules });
    }
  }

  private async entries(): Promise<IngressEntry[]> {
    const entries = await this.site.control<IngressEntry[]>(this.control, CONTROL.log);
    return entries.map((entry) => ({ ...entry, route: this.site.names.scenarioRoute(entry.route) }));
  }
}
