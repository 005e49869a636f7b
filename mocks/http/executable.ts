import { isObject } from '../../platform/json.ts';
import { EnvironmentError, InputError, messageOf, refusal, refuseAny } from '../../platform/problems.ts';
import {
  CONFIG_VARIABLE,
  type DcgmConfig,
  type IngressConfig,
  type ModelPodConfig,
  PORTS,
  type RelayConfig,
} from './protocol.ts';
import type { Listening } from './sockets.ts';

type Running = Listening & { drain?(): Promise<void> };

/** The harness writes the configuration, so only its outline is checked: a schema would slow every pod's start. */
function roleOf<Config>(fields: (keyof Config & string)[], start: (config: Config, host: string) => Promise<Running>) {
  return (configText: string | undefined, host: string) => start(readConfig(configText, fields) as Config, host);
}

/** Each role loads only its own code. */
export const ROLES = {
  model: roleOf<ModelPodConfig>(['name', 'server', 'modelName', 'profile', 'flushMs'], async (config, host) => {
    const { serveModel } = await import('./serve-model.ts');
    return serveModel(config, { host, port: PORTS.model, onCrash: () => process.exit(1) });
  }),
  dcgm: roleOf<DcgmConfig>(['hostname', 'names', 'intervalMs'], async (config, host) => {
    const { serveDcgm } = await import('./serve-dcgm.ts');
    return serveDcgm(config, { host, port: PORTS.dcgm });
  }),
  ingress: roleOf<IngressConfig>(['namespaces', 'settings', 'listeners'], async (config, host) => {
    const { serveIngress } = await import('./serve-ingress.ts');
    const { watchCluster } = await import('../../platform/kube/kube-cluster.ts');
    const { kubeConfigInPod } = await import('../../platform/kube/kube-config.ts');
    const kubeConfig = kubeConfigInPod();
    if (!kubeConfig) throw new EnvironmentError('the ingress must run in a pod with a service account');
    const cluster = await watchCluster(kubeConfig, {
      kinds: ['HTTPRoute', 'L4Route', 'Service', 'EndpointSlice'],
      namespaces: config.namespaces,
      onError: (message) => console.error(message),
    });
    return serveIngress(config, { host, port: PORTS.ingressControl, cluster });
  }),
  relay: roleOf<RelayConfig>(['cidrs'], async (config, host) => {
    const { serveRelay } = await import('./serve-relay.ts');
    return serveRelay(config, { host, port: PORTS.relay });
  }),
};

function readConfig(text: string | undefined, fields: readonly string[]): unknown {
  const file = CONFIG_VARIABLE;
  if (text === undefined) throw refusal(file, 'is not set');
  let config: unknown;
  try {
    config = JSON.parse(text);
  } catch (error) {
    throw refusal(file, `is not JSON: ${messageOf(error)}`);
  }
  const missing = fields.filter((field) => !isObject(config) || config[field] === undefined);
  refuseAny(missing.map((field) => ({ file, field, message: 'is missing' })));
  return config;
}

const [role = '', host = '0.0.0.0'] = process.argv.slice(2);
if (!Object.hasOwn(ROLES, role)) {
  console.error(`usage: pod.js ${Object.keys(ROLES).join('|')} [HOST]`);
  process.exit(2);
}

// A container's first process ignores any signal that it does not handle.
let drain: (() => Promise<void>) | undefined;
process.on('SIGINT', () => process.exit(130));
process.on('SIGTERM', async () => {
  await drain?.();
  process.exit(0);
});

try {
  const running = await ROLES[role as keyof typeof ROLES](process.env[CONFIG_VARIABLE], host);
  drain = running.drain;
  console.log(`${role} listens on port ${running.port}`);
} catch (error) {
  console.error(messageOf(error));
  process.exit(error instanceof InputError ? 2 : 3);
}
