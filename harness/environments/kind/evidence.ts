import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { messageOf } from '../../../platform/problems.ts';
import { ROUTE_KINDS } from '../../../platform/routes.ts';
import { FINAL_KINDS } from '../../model/objects.ts';
import type { Site } from './site.ts';

/** A ConfigMap that Kubernetes puts in every namespace. */
const ROOT_CERTIFICATE = 'kube-root-ca.crt';

/** Each container's log by file name, with that of the container before it where there has been a restart. */
export async function logsOf({ kind }: Site, pod: KubeObject): Promise<[string, string][]> {
  const path = `/api/v1/namespaces/${namespaceOf(pod)}/pods/${pod.metadata.name}/log`;
  const read = (query: string) => kind.api.text(`${path}?${query}`).catch((error) => `no log: ${messageOf(error)}\n`);
  const logs = listAt(pod, 'status', 'containerStatuses').map(async (status): Promise<[string, string]> => {
    const container = textAt(status, 'name');
    const earlier = valueAt(status, 'restartCount') ? await read(`container=${container}&previous=true`) : '';
    return [`${pod.metadata.name}.${container}.log`, earlier + (await read(`container=${container}`))];
  });
  return Promise.all(logs);
}

/** The scenario's own objects, without the pods that stand around them. */
export async function scenarioObjects({ watched, names, kind }: Site): Promise<KubeObject[]> {
  const namespaces = names.workloadNamespaces;
  const unwatched = namespaces.flatMap((namespace) => [
    kind.api.list('v1', 'Service', { namespace }),
    kind.api.list('discovery.k8s.io/v1', 'EndpointSlice', { namespace }),
  ]);
  const listed = (await Promise.all(unwatched)).flat();
  return FINAL_KINDS.flatMap((name) => [
    ...watched.list(name),
    ...listed.filter((object) => object.kind === name),
  ]).filter((object) => namespaces.includes(namespaceOf(object)) && object.metadata.name !== ROOT_CERTIFICATE);
}

/** What someone needs to see why a run failed: every pod's log, and the objects as `kubectl get -o json` lists them. */
export async function gatherEvidence(site: Site): Promise<Map<string, string>> {
  const { watched, names, kind } = site;
  const pods = watched.list('Pod');
  const listed = [
    ['v1', 'Service'],
    ['discovery.k8s.io/v1', 'EndpointSlice'],
    [ANALYZER_API_VERSION, ANALYZER_KIND],
    ['v1', 'Event'],
  ].flatMap(([apiVersion = '', name = '']) =>
    names.allNamespaces.map((namespace) => kind.api.list(apiVersion, name, { namespace })),
  );
  const items = [...ROUTE_KINDS.flatMap((name) => watched.list(name)), ...pods, ...(await Promise.all(listed)).flat()];
  const logs = await Promise.all(pods.map((pod) => logsOf(site, pod)));
  return new Map([
    ['cluster.json', `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n`],
    ...logs.flat(),
  ]);
}
