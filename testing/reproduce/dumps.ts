import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import type { ScenarioResult } from '../../reports/run/result.ts';
import { folderWith, weighbridge } from '../cli/command-line.ts';

type Ref = { name: string; weight?: number; namespace?: string };

export const route = (annotation: object | string | undefined, rules: Ref[][], name = 'chat', kind = 'HTTPRoute') => ({
  apiVersion: kind === 'HTTPRoute' ? 'gateway.networking.k8s.io/v1' : 'gateway.k8s.f5net.com/v1',
  kind,
  metadata: {
    ...{ name, namespace: 'llm' },
    annotations: { [WEIGHTS_ANNOTATION]: typeof annotation === 'object' ? JSON.stringify(annotation) : annotation },
  },
  spec: { rules: rules.map((backendRefs) => ({ backendRefs })) },
});

/** An address that starts with `!` is not ready. */
export const slice = (service: string, addresses: string[], namespace = 'llm') => ({
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  metadata: {
    name: `${service}-${addresses[0]?.length}`,
    namespace,
    labels: { 'kubernetes.io/service-name': service },
  },
  addressType: addresses[0]?.includes(':') ? 'IPv6' : 'IPv4',
  endpoints: addresses.map((address, index) => ({
    addresses: [address.replace('!', '')],
    conditions: { ready: !address.startsWith('!') },
    targetRef: { kind: 'Pod', name: `${service}-pod-${index}` },
  })),
});

export const pod = (name: string, container: object, spec: object = {}) => ({
  ...{ apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: 'llm' } },
  spec: { containers: [{ name: 'main', ...container }], ...spec },
});

export const analyzer = (spec: object = {}, name = 'weigher') => ({
  ...{ apiVersion: 'k8s.f5net.com/v1alpha1', kind: 'F5BigAnalyzer', metadata: { name, namespace: 'llm' } },
  spec: {
    applications: [{ kind: 'HTTPRoute', group: 'gateway.networking.k8s.io', name: 'chat', namespace: 'llm' }],
    schedule: '10s',
    script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: ['vLLM'] } },
    ...spec,
  },
});

/** Reproduces objects, or raw text, as a user would. */
export async function reproduced(dump: object[] | string, ...flags: string[]) {
  const dumpText = typeof dump === 'string' ? dump : JSON.stringify({ apiVersion: 'v1', kind: 'List', items: dump });
  const folder = folderWith({ 'dump.json': dumpText });
  const out = join(folder, 'bug.yaml');
  const printed = await weighbridge('reproduce', join(folder, 'dump.json'), '--out', out, ...flags);
  const run = async (...runFlags: string[]) => {
    const { stdout, stderr } = await weighbridge('run', out, '--json', ...runFlags);
    if (stdout === '') throw new Error(printed.stderr + stderr);
    const [result] = (JSON.parse(stdout) as { scenarios: [ScenarioResult] }).scenarios;
    return { ...result, failures: result.expectations.filter(({ passed }) => !passed).map((it) => it.description) };
  };
  const text = printed.code === 0 ? readFileSync(out, 'utf8') : '';
  return { ...printed, folder, out, text, prose: text.replace(/\n *# /g, ' '), run };
}
