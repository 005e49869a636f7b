import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod';
import { EnvironmentError } from '../../../platform/problems.ts';
import { packagePath } from '../../package-root.ts';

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
