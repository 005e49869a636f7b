import { valueAt } from '../../platform/json.ts';
import type { KubeApi } from '../../platform/kube/kube-api.ts';
import { EnvironmentError } from '../../platform/problems.ts';

const NEEDED = [
  ...['create', 'get', 'delete'].map((verb) => ({ verb, group: 'batch', resource: 'jobs' })),
  ...['create', 'delete'].map((verb) => ({ verb, resource: 'secrets' })),
  { verb: 'list', resource: 'pods' },
  { verb: 'get', resource: 'pods', subresource: 'log' },
  { verb: 'list', resource: 'events' },
];

/** Asked first, so that no work is started that could not be collected or deleted. A review stores nothing. */
export async function checkRights(api: KubeApi, namespace: string): Promise<void> {
  const lacking = await Promise.all(
    NEEDED.map(async (right) => {
      const review = await api.create({
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SelfSubjectAccessReview',
        metadata: { name: '' },
        spec: { resourceAttributes: { namespace, ...right } },
      });
      if (valueAt(review, 'status', 'allowed') === true) return [];
      return [`${right.verb} ${right.resource}${'subresource' in right ? `/${right.subresource}` : ''}`];
    }),
  );
  const missing = lacking.flat().join(', ');
  if (missing) throw new EnvironmentError(`in the namespace ${namespace}, you lack the right to ${missing}`);
}
