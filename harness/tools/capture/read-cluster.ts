import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { objectName } from '../../../platform/fields.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { textAt } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { hasStatus } from '../../../platform/kube/kube-error.ts';
import { collectionPath, type KubeResource, WATCHABLE_RESOURCES } from '../../../platform/kube/kube-resource.ts';
import {
  backendRefsByRule,
  isPicked,
  isRouteKind,
  PICKER_KIND,
  POOL_KIND,
  ROUTE_KINDS,
} from '../../../platform/routes.ts';

/** One kind that was asked for, and what came of it. */
export interface Listing {
  readonly apiVersion: string;
  readonly kind: string;
  /** Absent for the whole cluster. */
  readonly namespace: string | undefined;
  readonly outcome: 'listed' | 'not-installed' | 'forbidden';
  readonly items: readonly KubeObject[];
}

type Reader = Pick<KubeApi, 'snapshot' | 'text'>;

const NODES: KubeResource = { apiVersion: 'v1', kind: 'Node', plural: 'nodes', isNamespaced: false };

const resourcesOf = (...kinds: string[]) => WATCHABLE_RESOURCES.filter(({ kind }) => kinds.includes(kind));
const itemsOf = (listings: readonly Listing[]) => listings.flatMap(({ items }) => items);

/** The namespaces of the routes, and of the Services that they name. */
export function backendNamespaces(objects: readonly KubeObject[]): string[] {
  const routes = objects.filter(({ kind }) => isRouteKind(kind));
  const refs = routes.flatMap((route) => backendRefsByRule(route).flat());
  return [...new Set([...routes.map(namespaceOf), ...refs.map(({ namespace }) => namespace)])];
}

/** All that affects weights. It never leaves the namespaces, where some are named. */
export async function readCluster(api: Reader, namespaces: readonly string[]): Promise<Listing[]> {
  const listAll = (resources: readonly KubeResource[], scopes: readonly (string | undefined)[]) =>
    Promise.all(
      resources.flatMap((resource) =>
        scopes.map((namespace) =>
          listing(resource, namespace, async () => (await api.snapshot(resource, { namespace })).items),
        ),
      ),
    );
  const isConfined = namespaces.length > 0;
  const subjects = await listAll(
    resourcesOf(...ROUTE_KINDS, ANALYZER_KIND, 'CNEInstance'),
    isConfined ? namespaces : [undefined],
  );
  const hasPools = itemsOf(subjects).some(
    (object) => isRouteKind(object.kind) && backendRefsByRule(object).some(isPicked),
  );
  const [members, scripts] = await Promise.all([
    listAll(
      resourcesOf('Service', 'EndpointSlice', 'Pod', ...(hasPools ? [POOL_KIND, PICKER_KIND] : [])),
      isConfined ? namespaces : backendNamespaces(itemsOf(subjects)),
    ),
    readScripts(api, itemsOf(subjects)),
  ]);
  const nodes = isConfined ? [] : [await listing(NODES, undefined, () => readNodes(api, itemsOf(members)))];
  return [...subjects, ...members, ...scripts, ...nodes];
}

/** Only the labels of those that hold the pods, which tell the GPU. */
async function readNodes(api: Reader, objects: readonly KubeObject[]): Promise<KubeObject[]> {
  const used = new Set(objects.map((object) => textAt(object, 'spec', 'nodeName')));
  return (await api.snapshot(NODES)).items
    .filter(({ metadata }) => used.has(metadata.name))
    .map(({ apiVersion, kind, metadata: { name, labels } }) => ({ apiVersion, kind, metadata: { name, labels } }));
}

/** ConfigMaps may hold anything, so each is asked for by the name that an analyzer gives. */
function readScripts(api: Reader, objects: readonly KubeObject[]): Promise<Listing[]> {
  const [resource] = resourcesOf('ConfigMap') as [KubeResource];
  const analyzers = objects.filter(({ kind }) => kind === ANALYZER_KIND);
  const scripts = analyzers.flatMap((analyzer) => {
    const { data: name } = objectName.safeParse(textAt(analyzer, 'spec', 'script', 'custom', 'configMapRef', 'name'));
    return name ? { name, namespace: namespaceOf(analyzer) } : [];
  });
  const read = async (namespace: string, name: string): Promise<KubeObject[]> => {
    try {
      return [JSON.parse(await api.text(`${collectionPath(resource, namespace)}/${name}`))];
    } catch (error) {
      if (hasStatus(error, 404)) return [];
      throw error;
    }
  };
  return Promise.all(
    [...groupBy(scripts, ({ namespace }) => namespace)].map(([namespace, own]) => {
      const names = [...new Set(own.map(({ name }) => name))];
      return listing(resource, namespace, async () =>
        (await Promise.all(names.map((one) => read(namespace, one)))).flat(),
      );
    }),
  );
}

async function listing(
  { apiVersion, kind }: KubeResource,
  namespace: string | undefined,
  read: () => Promise<KubeObject[]>,
): Promise<Listing> {
  try {
    return { apiVersion, kind, namespace, outcome: 'listed', items: await read() };
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    return { apiVersion, kind, namespace, outcome: error.status === 403 ? 'forbidden' : 'not-installed', items: [] };
  }
}
