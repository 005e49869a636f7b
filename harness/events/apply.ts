import * as z from 'zod';
import { type KubeObject, namespaceOf } from '../../platform/cluster.ts';
import { defineEvent } from './event.ts';

export const apply = defineEvent({
  fields: { file: z.string() },
  async start({ file: objects }, { cluster }) {
    const before = objects.map((object) => cluster.get(object.kind, namespaceOf(object), object.metadata.name));
    for (const object of objects) await cluster.apply(object);
    return async () => {
      for (const [index, object] of objects.entries()) {
        const old = before[index];
        await (old ? cluster.apply(asManifest(old)) : cluster.delete(object));
      }
    };
  },
});

/** A live object without what the API server and the controllers have added. */
export function asManifest({ metadata: { name, namespace, labels }, status: _, ...rest }: KubeObject): KubeObject {
  return { ...rest, metadata: { name, namespace, labels } };
}
