import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { packagePath } from '../../../../platform/installation.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';

// Short enough that the node's host name, which is longer, stays within 63 characters.
const CLUSTER_NAME = /^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/;
const IMAGE_NAME = /^[a-zA-Z0-9][\w.:/@-]*$/;

/** What the environment's variables choose. */
export function clusterSettings() {
  const read = (variable: string, form: RegExp, wanted: string) => {
    const value = process.env[variable] || undefined;
    if (value === undefined || form.test(value)) return value;
    throw new EnvironmentError(`${variable} must be ${wanted}, not ${JSON.stringify(value)}`);
  };
  const image = (variable: string) => read(variable, IMAGE_NAME, 'the name of an image');
  return {
    keptName: read('WEIGHBRIDGE_CLUSTER', CLUSTER_NAME, 'up to 40 small letters, digits and hyphens') ?? 'weighbridge',
    /** Undefined leaves the choice to kind. */
    nodeImage: image('WEIGHBRIDGE_NODE_IMAGE'),
    baseImage: image('WEIGHBRIDGE_BASE_IMAGE') ?? 'node:22-bookworm',
    prometheusImage: image('WEIGHBRIDGE_PROMETHEUS_IMAGE') ?? 'prom/prometheus:v3.13.2',
    /** Holds our kubeconfigs. */
    cacheFolder: resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'weighbridge'),
  };
}

export const KIND_CONFIG_PATH = packagePath('kind-config.yaml');

const kindConfig = z.object({
  networking: z.object({ podSubnet: z.string(), serviceSubnet: z.string() }),
  nodes: z.tuple([z.object({ extraPortMappings: z.tuple([z.object({ containerPort: z.int() })], z.unknown()) })]),
});

/** What the relay must agree on with kind-config.yaml. */
export function relayNetwork(): { readonly nodePort: number; readonly cidrs: readonly string[] } {
  const { data } = kindConfig.safeParse(parse(readFileSync(KIND_CONFIG_PATH, 'utf8')));
  if (!data) throw new EnvironmentError(`${KIND_CONFIG_PATH} must state both subnets, and one node with a mapped port`);
  const { networking, nodes } = data;
  return {
    nodePort: nodes[0].extraPortMappings[0].containerPort,
    cidrs: [networking.podSubnet, networking.serviceSubnet],
  };
}
