import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { CommandLine } from './command-line.ts';
import { serverLineOf } from './pod-facts.ts';
import type { Objects } from './workloads.ts';

const USUAL_PORTS: Readonly<Record<string, string>> = { vllm: '8000', sglang: '30000' };
const LOOPBACK = /^(127\.[\d.]+|localhost|::1)$/;
const NUMBER = /^\d+$/;

/** Undefined where the manifests do not settle it. */
function portOf({ program, flags, isHidden, strayFlags, container }: CommandLine): string | undefined {
  const server = program ?? (textAt(container, 'image')?.includes('vllm-openai') ? 'vllm' : '');
  const mayBeElsewhere =
    strayFlags.includes('port') || [...flags.keys()].some((name) => name === 'config' || name.startsWith('$'));
  if (isHidden || mayBeElsewhere || !USUAL_PORTS[server]) return undefined;
  const port = String(flags.get('port') ?? USUAL_PORTS[server]);
  return NUMBER.test(port) ? port : undefined;
}

/** Why nothing that is sent to this port of the pod, by number or name, would be served, if its spec shows that. */
export function whyUnreachable(pod: KubeObject, target: unknown, objects: Objects): string | undefined {
  const sidecars = listAt(pod, 'spec', 'initContainers').filter((each) => textAt(each, 'restartPolicy') === 'Always');
  const containers = [...listAt(pod, 'spec', 'containers'), ...sidecars];
  if (containers.length === 0) return undefined;
  const line = serverLineOf(pod, objects);
  // Another container may be a proxy in front of the server.
  const listening = containers.length === 1 ? portOf(line) : undefined;
  const faultAt = (port: unknown, user: string) => {
    const named = containers.flatMap((each) => listAt(each, 'ports')).find((each) => textAt(each, 'name') === port);
    const number = NUMBER.test(String(port)) ? port : valueAt(named, 'containerPort');
    if (number === undefined) return `has no port named ${port}, which ${user} uses`;
    return listening && String(number) !== listening
      ? `listens on port ${listening}, and ${user} uses ${number}`
      : undefined;
  };
  const host = String(line.flags.get('host'));
  if (containers.length === 1 && LOOPBACK.test(host)) return `listens only on ${host}`;
  const probeFaults = ['readinessProbe', 'startupProbe', 'livenessProbe'].map((probe) => {
    const port = ['httpGet', 'tcpSocket'].map((kind) => valueAt(line.container, probe, kind, 'port')).find(Boolean);
    return port === undefined ? undefined : faultAt(port, `its ${probe}`);
  });
  return [target === undefined ? undefined : faultAt(target, 'the traffic'), ...probeFaults].find(Boolean);
}
