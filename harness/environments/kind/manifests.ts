import { CONFIG_VARIABLE, CONTROL, PORTS } from '../../../mocks/http/protocol.ts';
import type { KubeObject, ObjectMeta } from '../../../platform/cluster.ts';
import type { JsonObject } from '../../../platform/json.ts';

export const ROLE_LABEL = 'weighbridge/role';
const RBAC = 'rbac.authorization.k8s.io';

export const STATE_FOLDER = '/state';

export const MOCKS = {
  model: { container: 'server', port: PORTS.model, readyPath: CONTROL.status },
  dcgm: { container: 'exporter', port: PORTS.dcgm, readyPath: '/metrics' },
  ingress: { container: 'ingress', port: PORTS.ingressControl, readyPath: '/health' },
};
export type MockRole = keyof typeof MOCKS;

/** One of our mocks as a pod. It has no credentials unless `spec` gives it some. */
export function mockPod(
  role: MockRole,
  metadata: ObjectMeta,
  { image, config, ...more }: { image: string; config: unknown; lifecycle?: JsonObject; spec?: JsonObject },
): KubeObject {
  const { container, port, readyPath } = MOCKS[role];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, labels: { [ROLE_LABEL]: role, ...metadata.labels } },
    spec: {
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 1,
      securityContext: { runAsUser: 1000, runAsNonRoot: true },
      volumes: [{ name: 'state', emptyDir: {} }],
      containers: [
        {
          name: container,
          image,
          imagePullPolicy: 'Never',
          command: ['node', '/app/dist/pod.js', role],
          env: [{ name: CONFIG_VARIABLE, value: literal(JSON.stringify(config)) }],
          ports: [{ containerPort: port }],
          volumeMounts: [{ name: 'state', mountPath: STATE_FOLDER }],
          readinessProbe: readiness(readyPath, port),
          lifecycle: more.lifecycle,
        },
      ],
      ...more.spec,
    },
  };
}

/** Kubernetes expands `$(NAME)` in arguments and variables, and reads `$$` as `$`. */
export const literal = (text: string) => text.replaceAll('$', () => '$$');

/** Quick to notice a change, and slow to blame a pod for a busy machine. */
export function readiness(path: string, port: number): JsonObject {
  return { httpGet: { path, port }, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 1 };
}

export function serviceAccount(name: string, namespace: string): KubeObject {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } };
}

/** Gives the account `name` of the `home` namespace these rights in each of `namespaces`, and nowhere else. */
export function grant(name: string, home: string, namespaces: readonly string[], rules: unknown): KubeObject[] {
  return namespaces.flatMap((namespace) => [
    { apiVersion: `${RBAC}/v1`, kind: 'Role', metadata: { name, namespace }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata: { name, namespace },
      roleRef: { apiGroup: RBAC, kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: home }],
    },
  ]);
}

export const readOnly = (apiGroups: readonly string[], resources: readonly string[]) => ({
  apiGroups,
  resources,
  verbs: ['get', 'list', 'watch'],
});
