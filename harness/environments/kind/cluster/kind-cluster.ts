import type { KubeConfig } from '@kubernetes/client-node';
import { packagePath } from '../../../../platform/installation.ts';
import { textAt } from '../../../../platform/json.ts';
import { KubeApi } from '../../../../platform/kube/kube-api.ts';
import { kubeConfigFromFile } from '../../../../platform/kube/kube-config.ts';
import { EnvironmentError, messageOf } from '../../../../platform/problems.ts';
import { installDefinitions, runRelay } from './add-ons.ts';
import { BuildContext, buildIfAbsent, copyImages, engineHas, fullImageName, pullIfAbsent } from './images.ts';
import { KindNode } from './kind-node.ts';
import { clusterSettings } from './settings.ts';

export interface KindCluster {
  readonly name: string;
  readonly kubeconfigPath: string;
  readonly config: KubeConfig;
  readonly api: KubeApi;
  /** On 127.0.0.1. */
  readonly relayPort: number;
  readonly images: { readonly weighbridge: string; readonly prometheus: string };
  readonly keep: boolean;
  /** Pods that the node can still take. */
  readonly podCapacity: number;
  /** Loads into the node those that the local Docker has, and returns the ones that it lacks. */
  loadImages(names: readonly string[]): Promise<string[]>;
  /** Deletes the cluster, but only if this run created it and was not asked to keep it. */
  close(): Promise<void>;
}

interface OpenOptions {
  readonly keep: boolean;
  readonly signal: AbortSignal;
  phase(text: string): void;
}

/** Reuses the kept cluster or creates one. On failure or abort, a cluster that is not kept is deleted. */
export async function openKindCluster({ keep, signal, phase }: OpenOptions): Promise<KindCluster> {
  const settings = clusterSettings();
  const failure = new AbortController();
  const stopped = AbortSignal.any([signal, failure.signal]);
  /** Work side by side. The first failure stops the rest, and none is left running. */
  const together = async (...actions: Promise<unknown>[]) => {
    await Promise.all(actions.map((action) => action.catch((error) => failure.abort(error))));
    stopped.throwIfAborted();
  };

  phase('checking for Docker and kind');
  const { node, isNew } = await chooseNode(settings.keptName, keep, stopped);
  let isOursToDelete = false;
  const close = async () => {
    if (!isOursToDelete) return;
    isOursToDelete = false;
    phase('deleting the cluster');
    await node.delete();
  };

  try {
    const context = new BuildContext(packagePath('.'), settings.baseImage);
    const images = { weighbridge: context.image, prometheus: settings.prometheusImage };
    const supplyImages = async (loaded: readonly string[], started?: Promise<void>) => {
      const missing = Object.values(images).filter((image) => !loaded.includes(fullImageName(image)));
      if (missing.length > 0 && !isNew) phase('loading images');
      if (missing.includes(images.weighbridge)) await buildIfAbsent(node.programs, context);
      if (missing.includes(images.prometheus)) await pullIfAbsent(node.programs, images.prometheus);
      await copyImages(node, missing, started);
    };

    phase(`${isNew ? 'creating' : 'reusing'} the cluster ${node.name}`);
    if (isNew) {
      const started = node.create(settings.nodeImage).then(() => {
        isOursToDelete = !keep;
        phase('loading images');
      });
      await together(started, supplyImages([], started));
    }
    const relayPort = await node.relayPort();
    await together(node.writeKubeconfig(), ...(isNew ? [] : [node.images().then(supplyImages)]));

    phase('installing the CRDs and the relay');
    const config = kubeConfigFromFile(node.kubeconfigPath);
    const api = new KubeApi(config);
    await together(installDefinitions(api, stopped), runRelay(api, images.weighbridge, relayPort, stopped));

    return {
      name: node.name,
      kubeconfigPath: node.kubeconfigPath,
      config,
      api,
      relayPort,
      images,
      keep,
      close,
      podCapacity: await freePodSlots(api),
      loadImages: imageLoader(node),
    };
  } catch (error) {
    await close();
    signal.throwIfAborted();
    if (error instanceof EnvironmentError) throw error;
    throw new EnvironmentError(`cannot set up the cluster ${node.name}: ${messageOf(error)}`, { cause: error });
  }
}

async function chooseNode(keptName: string, keep: boolean, signal: AbortSignal) {
  const kept = await KindNode.named(keptName, signal);
  if (await kept.exists()) return { node: kept, isNew: false };
  // A cluster that will be deleted has a name of its own, or another run would take it for a kept one.
  return { node: keep ? kept : new KindNode(`${keptName}-${process.pid}`, kept.programs.engine, signal), isNew: true };
}

/** A tag may have moved since an earlier run, so each run loads an image afresh, but only once. */
function imageLoader(node: KindNode): KindCluster['loadImages'] {
  const loads = new Map<string, Promise<boolean>>();
  const load = async (name: string) => {
    if (!(await engineHas(node.programs, name))) return false;
    await copyImages(node, [name]);
    return true;
  };
  return async (names) => {
    const lacking: string[] = [];
    for (const name of new Set(names)) {
      if (!loads.has(name)) loads.set(name, load(name));
      if (!(await loads.get(name))) lacking.push(name);
    }
    return lacking;
  };
}

async function freePodSlots(api: KubeApi): Promise<number> {
  const [[node], pods] = await Promise.all([api.list('v1', 'Node'), api.list('v1', 'Pod')]);
  const alive = pods.filter((pod) => !['Succeeded', 'Failed'].includes(textAt(pod, 'status', 'phase') ?? ''));
  return Math.max(0, Number(textAt(node, 'status', 'allocatable', 'pods')) - alive.length);
}
