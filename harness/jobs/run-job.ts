import { randomBytes } from 'node:crypto';
import { type KubeApi, KubeError } from '../../platform/kube/kube-api.ts';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { type Collecting, Collector } from './collector.ts';
import { jobObject } from './job-objects.ts';
import type { JobSettings } from './job-settings.ts';
import { LiveJob } from './live-job.ts';
import { payloadOf, type Work } from './payload.ts';
import { checkRights } from './rights.ts';

export interface JobListener extends Pick<Collecting, 'signal' | 'phase' | 'receive'> {
  warn(text: string): void;
}

/** Runs each command in a pod of an Indexed Job, hands over the outcomes, and deletes all that it made. */
export async function runJob(api: KubeApi, work: Work, settings: JobSettings, listener: JobListener): Promise<void> {
  const { namespace, startTimeoutMs } = settings;
  const shards = work.commands.length;
  const payload = payloadOf(work);
  const name = `weighbridge-${randomBytes(6).toString('hex')}`;
  const job = new LiveJob(api, jobObject(name, shards, payload, settings));
  try {
    await checkRights(api, namespace);
    listener.signal.throwIfAborted();
    listener.phase(`creating the Job ${namespace}/${name}`);
    await job.start(payload, listener.signal);
    await new Collector(job, { ...listener, shards, key: payload.key, startTimeoutMs }).collect();
  } catch (error) {
    listener.signal.throwIfAborted();
    throw error instanceof KubeError ? new EnvironmentError(error.message) : error;
  } finally {
    // A result that has arrived is not thrown away for this.
    await job.delete().catch((error) => {
      listener.warn(`the Job ${namespace}/${name} may be left until an hour after it ends: ${messageOf(error)}`);
    });
  }
  listener.signal.throwIfAborted();
}
