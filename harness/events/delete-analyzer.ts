import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import { asManifest } from './apply.ts';
import { defineEvent } from './event.ts';

export const deleteAnalyzer = defineEvent({
  fields: {},
  async start(_, { cluster }) {
    const resources = cluster.list(ANALYZER_KIND);
    for (const resource of resources) await cluster.delete(resource);
    return async () => {
      for (const resource of resources) await cluster.apply(asManifest(resource));
    };
  },
});
