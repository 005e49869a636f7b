import { randomBytes } from 'node:crypto';
import { valueAt } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { KubeError } from '../../../platform/kube/kube-error.ts';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { countOf } from '../../../platform/wording.ts';
import { type Collecting, Collector } from './collector.ts';
import { type JobSettings, jobObject, USUAL_USER } from './job-objects.ts';
import { LiveJob } from './live-job.ts';
import { payloadOf, type Work } from './payload.ts';

const MAX_JOBS = 3;

export interface JobListener extends Pick<Collecting, 'signal' | 'phase' | 'receive'> {
  warn(text: string): void;
}

/** Runs each command in a pod of an Indexed Job, hands over the outcomes, and deletes all that it made. */
export async function runJob(api: KubeApi, work: Work, settings: JobSettings, listener: JobListener): Promise<void> {
  let due = [...work.commands.keys()];
  for (let jobs = 1; ; jobs++) {
    // A Job never repeats an index that it counts as done, even if the pod and its log are gone.
    due = await runShards(api, work, due, settings, listener);
    listener.signal.throwIfAborted();
    const [lost] = due;
    if (lost === undefined) return;
    if (jobs === MAX_JOBS) {
      throw new EnvironmentError(`the pod of shard ${lost + 1} went before its result was read, ${jobs} times`);
    }
    listener.phase(`${countOf(due.length, 'pod')} lost with the result unread, so another Job follows`);
  }
}

/** Returns the shards whose outcomes were lost. */
async function runShards(
  api: KubeApi,
  work: Work,
  shards: readonly number[],
  settings: JobSettings,
  listener: JobListener,
): Promise<number[]> {
  const { namespace, startTimeoutMs } = settings;
  const payload = payloadOf({ ...work, commands: work.commands.filter((_, shard) => shards.includes(shard)) });
  const name = `weighbridge-${randomBytes(6).toString('hex')}`;
  // OpenShift gives each namespace users of its own, and refuses a pod that names another.
  const user = await api.text('/apis/security.openshift.io/v1').then(
    () => undefined,
    () => USUAL_USER,
  );
  const job = new LiveJob(api, jobObject(name, shards.length, payload, { ...settings, user }));
  try {
    await checkRights(api, namespace);
    listener.signal.throwIfAborted();
    listener.phase(`creating the Job ${namespace}/${name}`);
    await job.start(payload, listener.signal);
    return await new Collector(job, { ...listener, shards, key: payload.key, startTimeoutMs }).collect();
  } catch (error) {
    listener.signal.throwIfAborted();
    throw error instanceof KubeError ? new EnvironmentError(error.message) : error;
  } finally {
    // A result that has arrived is not thrown away for this.
    await job.delete().catch((error) => {
      listener.warn(`the Job ${namespace}/${name} may be left until an hour after it ends: ${messageOf(error)}`);
    });
  }
}

const NEEDED = [
  ...['create', 'get', 'delete'].map((verb) => ({ verb, group: 'batch', resource: 'jobs' })),
  ...['create', 'delete'].map((verb) => ({ verb, resource: 'secrets' })),
  { verb: 'list', resource: 'pods' },
  { verb: 'get', resource: 'pods', subresource: 'log' },
  { verb: 'list', resource: 'events' },
];

/** Asked first, so that no work is started that could not be collected or deleted. A review stores nothing. */
async function checkRights(api: KubeApi, namespace: string): Promise<void> {
  const reviews = await Promise.all(
    NEEDED.map((right) =>
      api.create({
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SelfSubjectAccessReview',
        metadata: { name: '' },
        spec: { resourceAttributes: { namespace, ...right } },
      }),
    ),
  );
  const missing = NEEDED.filter((_, index) => valueAt(reviews[index], 'status', 'allowed') !== true)
    .map((right) => `${right.verb} ${right.resource}${'subresource' in right ? `/${right.subresource}` : ''}`)
    .join(', ');
  if (missing) throw new EnvironmentError(`in the namespace ${namespace}, you lack the right to ${missing}`);
}
