import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { WEIGHTS_ANNOTATION, writeWeights } from '../platform/annotations/weights.ts';
import { kubeTimestamp } from '../platform/cluster.ts';

const DUMP_BYTES = 100e6;
const PODS_A_SERVICE = 10;
const ROUTES = 50;

const indented = (text: string, by: string) => text.trimEnd().replaceAll('\n', `\n${by}`);

/** As kubectl lays out a List. */
const LAYOUTS = {
  json: {
    head: '{\n    "apiVersion": "v1",\n    "items": [\n',
    item: (object: object) => `        ${indented(JSON.stringify(object, null, 4), '        ')}`,
    between: ',\n',
    tail: '\n    ],\n    "kind": "List"\n}\n',
  },
  yaml: {
    head: 'apiVersion: v1\nitems:\n',
    item: (object: object) =>
      `- ${indented(stringify(object, { indentSeq: false, aliasDuplicateObjects: false }), '  ')}`,
    between: '\n',
    tail: '\nkind: List\n',
  },
};

/** A 100 MB List that is nearly all Pods, since the reader can pass over none of those. Returns its path. */
export function writeLargeDump(format: keyof typeof LAYOUTS): string {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  const path = join(folder, `dump.${format}`);
  const file = openSync(path, 'w');
  const { head, item, between, tail } = LAYOUTS[format];
  const [route, ...backend] = application().map(item);
  // Identifiers and times differ from pod to pod, as in a cluster, since the reader gains from what repeats.
  let serial = 0;
  let bytes = writeSync(file, head);
  for (let index = 0; bytes < DUMP_BYTES; index++) {
    const text = (index < ROUTES ? [route, ...backend] : backend)
      .join(between)
      .replaceAll('app-0', `app-${index}`)
      .replace(/UNIQUE/g, () => `c${(serial++).toString(16).padStart(35, '0')}`)
      .replace(/TIME/g, () => kubeTimestamp(serial++ * 1000))
      .replaceAll('10.0.0.', `10.${index >> 8}.${index & 255}.`);
    bytes += writeSync(file, index === 0 ? text : between + text);
  }
  writeSync(file, tail);
  closeSync(file);
  return path;
}

function application(): object[] {
  const metadata = { name: 'app-0', namespace: 'models' };
  const addresses = Array.from({ length: PODS_A_SERVICE }, (_, index) => `10.0.0.${index + 1}`);
  const weights = writeWeights(addresses.map((address) => ({ key: 'app-0', address, weight: 10 })));
  return [
    {
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'HTTPRoute',
      metadata: { annotations: { [WEIGHTS_ANNOTATION]: weights }, ...metadata },
      spec: { rules: [{ backendRefs: [{ name: 'app-0', port: 8000 }] }] },
    },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 8000 }], selector: { app: 'app-0' } } },
    ...addresses.map(pod),
  ];
}

function pod(podIP: string, index: number): object {
  const time = 'TIME';
  const probe = { failureThreshold: 3, httpGet: { path: '/health', port: 8000, scheme: 'HTTP' }, periodSeconds: 10 };
  const container = {
    args: ['--model', 'meta-llama/Llama-3.1-8B-Instruct', '--max-model-len=8192', '--api-key', 'not-a-real-key'],
    env: ['HF_TOKEN', 'HF_HOME', 'VLLM_LOGGING_LEVEL', 'NCCL_DEBUG'].map((name) => ({ name, value: 'some-value' })),
    image: 'vllm/vllm-openai:v0.10.0',
    livenessProbe: probe,
    name: 'server',
    ports: [{ containerPort: 8000, protocol: 'TCP' }],
    readinessProbe: probe,
    resources: { limits: { memory: '64Gi', 'nvidia.com/gpu': '1' }, requests: { cpu: '500m' } },
    volumeMounts: [{ mountPath: '/var/run/secrets/kubernetes.io/serviceaccount', name: 'UNIQUE', readOnly: true }],
  };
  const applied = `${JSON.stringify({ apiVersion: 'v1', kind: 'Pod', spec: { containers: [{ name: 'server' }] } })}\n`;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      annotations: { 'kubectl.kubernetes.io/last-applied-configuration': applied, 'prometheus.io/scrape': 'true' },
      creationTimestamp: time,
      labels: { app: 'app-0', 'pod-template-hash': '7c9d8f6b5' },
      name: `app-0-${index}`,
      namespace: 'models',
      resourceVersion: '123456',
      uid: 'UNIQUE',
    },
    spec: { containers: [container], dnsPolicy: 'ClusterFirst', nodeName: 'gpu-1', securityContext: {} },
    status: {
      conditions: ['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((type) => ({
        lastProbeTime: null,
        lastTransitionTime: time,
        status: 'True',
        type,
      })),
      containerStatuses: [{ name: 'server', ready: true, restartCount: 0, state: { running: { startedAt: time } } }],
      phase: 'Running',
      podIP,
      podIPs: [{ ip: podIP }],
    },
  };
}
