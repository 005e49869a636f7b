import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { valueAt } from '../json.ts';
import { messageOf, refusal } from '../problems.ts';

/** That file's current context. */
export function kubeConfigFromFile(path: string): KubeConfig {
  const config = readKubeConfig(path);
  if (!config.getCurrentContext()) throw refusal(path, 'has no current-context');
  return onlyContext([config], config.getCurrentContext(), path);
}

/** One context of the user's kubeconfig files. Their current context plays no part. */
export function kubeConfigForContext(name: string): KubeConfig {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const paths = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  return onlyContext(paths.filter((path) => existsSync(path)).map(readKubeConfig), name, paths.join(delimiter));
}

/** The pod's service account, or undefined outside a pod. */
export function kubeConfigInPod(): KubeConfig | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST || !process.env.KUBERNETES_SERVICE_PORT) return undefined;
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

function readKubeConfig(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(resolve(path));
  } catch (error) {
    // A YAML error goes on to quote the file, which holds credentials.
    const cause = messageOf(error).split('\n')[0];
    const message = valueAt(error, 'code') === 'ENOENT' ? 'no such file' : `is not a usable kubeconfig: ${cause}`;
    throw refusal(path, message);
  }
  return config;
}

/** As in kubectl, the first file to define a name wins. */
function onlyContext(configs: readonly KubeConfig[], name: string, file: string): KubeConfig {
  const contexts = configs.flatMap((config) => config.contexts);
  const context = contexts.find((each) => each.name === name);
  if (!context) {
    const known = [...new Set(contexts.map((each) => each.name))].join(', ');
    throw refusal(file, `no context is named "${name}"; ${known ? `the contexts are ${known}` : 'there are none'}`);
  }
  const cluster = configs.flatMap((config) => config.clusters).find((each) => each.name === context.cluster);
  if (!cluster) throw refusal(file, `context "${name}" names the cluster "${context.cluster}", which is not defined`);
  const user = context.user
    ? configs.flatMap((config) => config.users).find((each) => each.name === context.user)
    : { name: 'anonymous' };
  if (!user) throw refusal(file, `context "${name}" names the user "${context.user}", who is not defined`);
  const chosen = new KubeConfig();
  chosen.loadFromOptions({
    clusters: [cluster],
    users: [user],
    contexts: [{ ...context, user: user.name }],
    currentContext: name,
  });
  return chosen;
}
