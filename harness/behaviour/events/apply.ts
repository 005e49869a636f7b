import * as z from 'zod';
import { type KubeObject, namespaceOf, objectId } from '../../../platform/cluster.ts';
import { everyObject, type Scenario } from '../../model/scenario.ts';
import { defineEvent, undoAll } from './event.ts';

export const apply = defineEvent({
  description: 'Applies a file of manifests, with `vars` filled.',
  fields: { file: z.string().describe('A file of manifests, relative to the scenario.') },
  effects: ({ file }) => ({ objects: file }),
  async start({ file: objects }, { cluster, scenario, overlaps }) {
    const undos = objects.map((object) => {
      const old = cluster.get(object.kind, namespaceOf(object), object.metadata.name);
      return overlaps.add(`object ${objectId(object)}`, () =>
        old ? cluster.apply(asManifest(old, scenario)) : cluster.delete(object),
      );
    });
    for (const object of objects) await cluster.apply(object);
    return undoAll(undos);
  },
});

/** A live object without what the API server and the controllers have added. */
export function asManifest(object: KubeObject, scenario: Scenario): KubeObject {
  const { metadata, status: _, ...rest } = object;
  const { name, namespace, labels } = metadata;
  const manifests = everyObject(scenario).filter((manifest) => objectId(manifest) === objectId(object));
  const declared = Object.entries(metadata.annotations ?? {}).filter(([key]) =>
    manifests.some((manifest) => manifest.metadata.annotations?.[key] !== undefined),
  );
  const annotations = declared.length > 0 ? Object.fromEntries(declared) : undefined;
  return { ...rest, metadata: { name, namespace, labels, annotations } };
}
