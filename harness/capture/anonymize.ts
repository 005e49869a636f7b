import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { listAt, textAt } from '../../platform/json.ts';
import { backendRefsByRule, isRouteKind } from '../../platform/routes.ts';
import { shapeOf } from './allowed-fields.ts';
import { StandIns } from './stand-ins.ts';

/** A name that objects of several kinds share is called after the first of them here. */
const ROLES = {
  Service: 'service',
  HTTPRoute: 'route',
  L4Route: 'route',
  Pod: 'pod',
  [ANALYZER_KIND]: 'analyzer',
  EndpointSlice: 'slice',
  ConfigMap: 'script',
  Node: 'node',
};

/** The same objects with stand-ins for every name and address, and only the fields on the allow-list. */
export function anonymize(objects: readonly KubeObject[]): KubeObject[] {
  const standIns = new StandIns(JSON.stringify(objects, (key, value) => (key === 'values' ? undefined : value)));
  // Names come first, so that a key or a message which mentions one finds it known.
  for (const route of objects.filter(({ kind }) => isRouteKind(kind))) {
    for (const { name } of backendRefsByRule(route).flat()) standIns.name(name, ROLES.Service);
  }
  for (const [kind, role] of Object.entries(ROLES)) {
    for (const object of objects.filter((each) => each.kind === kind)) {
      standIns.name(object.metadata.name, role);
      standIns.name(object.metadata.namespace ?? '', 'namespace');
      for (const entry of listAt(object, 'status', 'podIPs')) standIns.name(textAt(entry, 'ip') ?? '');
    }
  }
  return objects.map((object) => shapeOf(object.kind)(object, standIns) as KubeObject);
}
