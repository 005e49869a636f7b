import { dirname } from 'node:path/posix';
import type { KubeObject } from '../../../platform/cluster.ts';
import type { Payload } from './payload.ts';
import { CONTAINER, OUT_FOLDER, PAYLOAD_FOLDER, POD_ENTRY } from './protocol.ts';

/** Where and how a Job runs. */
export interface JobSettings {
  readonly namespace: string;
  readonly image: string;
  /** For each pod. */
  readonly cores: number;
  /** For each pod, as a Kubernetes quantity. */
  readonly memory: string;
  /** How long it may go with no pod running, or with no answer from the API server. */
  readonly startTimeoutMs: number;
  readonly deadlineMs: number;
  /** Undefined where the cluster assigns one. */
  readonly user?: number | undefined;
}

export const JOB_LABEL = 'weighbridge/job';
const RETRIES_FOR_EACH_SHARD = 3;
/** For a Job whose command was killed before it could delete it. */
const KEPT_SECONDS = 3600;
/** For an image that names no user of its own, such as Node's. */
export const USUAL_USER = 1000;

const labelsOf = (name: string) => ({ 'app.kubernetes.io/managed-by': 'weighbridge', [JOB_LABEL]: name });
const secretName = (jobName: string, index: number) => `${jobName}-files-${index}`;

export function jobObject(name: string, shards: number, payload: Payload, settings: JobSettings): KubeObject {
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, namespace: settings.namespace, labels: labelsOf(name) },
    spec: {
      completionMode: 'Indexed',
      completions: shards,
      parallelism: shards,
      backoffLimitPerIndex: RETRIES_FOR_EACH_SHARD,
      maxFailedIndexes: 0,
      activeDeadlineSeconds: Math.ceil(settings.deadlineMs / 1000),
      ttlSecondsAfterFinished: KEPT_SECONDS,
      template: { metadata: { labels: labelsOf(name) }, spec: podSpec(name, payload, settings) },
    },
  };
}

/** The Job owns them, so they go when it does. */
export function secretObjects({ apiVersion, kind, metadata }: KubeObject, payload: Payload): KubeObject[] {
  const { name, namespace, uid } = metadata;
  const common = { namespace, labels: labelsOf(name), ownerReferences: [{ apiVersion, kind, name, uid }] };
  return payload.secrets.map((files, index) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: secretName(name, index), ...common },
    immutable: true,
    data: Object.fromEntries([...files].map(([key, bytes]) => [key, bytes.toString('base64')])),
  }));
}

function podSpec(name: string, { secrets, mountPoints }: Payload, { image, cores, memory, user }: JobSettings) {
  const folders = [OUT_FOLDER, ...mountPoints].map((mountPath, index) => ({ name: `folder-${index}`, mountPath }));
  const sources = secrets.map((_, index) => ({ secret: { name: secretName(name, index) } }));
  const container = {
    name: CONTAINER,
    image,
    imagePullPolicy: 'IfNotPresent',
    command: ['node', `${PAYLOAD_FOLDER}/${POD_ENTRY}`],
    // The image's own may be hidden by a volume.
    workingDir: dirname(PAYLOAD_FOLDER),
    resources: { requests: { cpu: String(cores), memory }, limits: { memory } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [{ name: 'payload', mountPath: PAYLOAD_FOLDER, readOnly: true }, ...folders],
  };
  return {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    // Process 1 ignores a SIGTERM that comes before its handler. It would finish in a deleted pod, whose log is lost.
    shareProcessNamespace: true,
    terminationGracePeriodSeconds: 5,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    securityContext: {
      runAsNonRoot: true,
      ...(user !== undefined && { runAsUser: user }),
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [container],
    volumes: [{ name: 'payload', projected: { sources } }, ...folders.map(({ name }) => ({ name, emptyDir: {} }))],
  };
}
