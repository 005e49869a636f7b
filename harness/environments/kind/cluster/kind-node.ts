import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { textAt, valueAt } from '../../../../platform/json.ts';
import { poll } from '../../../../platform/poll.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';
import { checkPrerequisites, type Engine, ProgramFailure, Programs } from './programs.ts';
import { clusterSettings, KIND_CONFIG_PATH, relayNetwork } from './settings.ts';

const CONTAINER_APPEARS_MS = 10_000;
const DELETION_MS = 60_000;
const CTR_IMAGES = ['ctr', '--namespace', 'k8s.io', 'images'];

const kubeconfigPathOf = (name: string) => join(clusterSettings().cacheFolder, `${name}.kubeconfig`);

/** A one-node cluster as the engine and kind see it, whether it exists or not. */
export class KindNode {
  readonly kubeconfigPath: string;
  readonly programs: Programs;
  private readonly container: string;

  constructor(
    readonly name: string,
    engine: Engine,
    private readonly signal?: AbortSignal,
  ) {
    this.kubeconfigPath = kubeconfigPathOf(name);
    this.programs = new Programs(this.kubeconfigPath, engine, signal);
    this.container = `${name}-control-plane`;
  }

  /** In the engine that kind would use, which is checked first. */
  static async named(name: string, signal?: AbortSignal): Promise<KindNode> {
    return new KindNode(name, await checkPrerequisites(kubeconfigPathOf(name), signal), signal);
  }

  async exists(): Promise<boolean> {
    const filter = `label=io.x-k8s.kind.cluster=${this.name}`;
    const ids = await this.programs.with().runEngine('ps', '--all', '--quiet', '--filter', filter);
    return ids.trim() !== '';
  }

  /** Leaves a whole cluster or none. */
  async create(nodeImage: string | undefined): Promise<void> {
    this.signal?.throwIfAborted();
    mkdirSync(dirname(this.kubeconfigPath), { recursive: true, mode: 0o700 });
    const stop = new AbortController();
    // The engine would finish a container that it has begun, and too late for the deletion to see it.
    const stopNow = () => stop.abort(this.signal?.reason);
    const stopOnceVisible = () =>
      poll(() => this.exists(), { timeoutMs: CONTAINER_APPEARS_MS, signal: stop.signal }).then(stopNow, stopNow);
    this.signal?.addEventListener('abort', stopOnceVisible);
    try {
      const image = nodeImage === undefined ? [] : ['--image', nodeImage];
      const options = [...this.identity(), '--config', KIND_CONFIG_PATH, ...image];
      await this.programs.with(stop.signal).run('kind', ['create', 'cluster', ...options]);
    } catch (error) {
      const isAnotherRuns = error instanceof ProgramFailure && /already (exist|in use)/.test(error.complaint);
      if (!isAnotherRuns) await this.delete();
      throw error;
    } finally {
      this.signal?.removeEventListener('abort', stopOnceVisible);
      stop.abort();
    }
  }

  async delete(): Promise<void> {
    // The engine lists a container that it is still creating, and reports success for removing it without doing so.
    const deleteOnce = async () => {
      await this.programs.with().run('kind', ['delete', 'cluster', ...this.identity()]);
      return !(await this.exists());
    };
    const isGone = await poll(deleteOnce, { timeoutMs: DELETION_MS });
    if (!isGone) throw new EnvironmentError(`the cluster is still there: run kind delete cluster --name ${this.name}`);
    rmSync(this.kubeconfigPath, { force: true });
  }

  /** The port on 127.0.0.1. Refuses a cluster that we did not make, or that is not running. */
  async relayPort(): Promise<number> {
    const [container] = JSON.parse(await this.programs.runEngine('container', 'inspect', this.container));
    const binding = valueAt(container, 'HostConfig', 'PortBindings', `${relayNetwork().nodePort}/tcp`, 0);
    if (textAt(binding, 'HostIp') !== '127.0.0.1') {
      throw new EnvironmentError(
        `the kind cluster ${this.name} was not made by Weighbridge: set WEIGHBRIDGE_CLUSTER to another name`,
      );
    }
    if (valueAt(container, 'State', 'Running') !== true) {
      throw new EnvironmentError(
        `the kept cluster has stopped: remove it with kind delete cluster --name ${this.name}`,
      );
    }
    return Number(textAt(binding, 'HostPort'));
  }

  /** Other runs may be reading the file, so it is replaced whole. */
  async writeKubeconfig(): Promise<void> {
    const text = await this.programs.run('kind', ['get', 'kubeconfig', '--name', this.name]);
    const draft = `${this.kubeconfigPath}.${process.pid}.tmp`;
    mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
    writeFileSync(draft, text, { mode: 0o600 });
    renameSync(draft, this.kubeconfigPath);
  }

  /** Full names, such as docker.io/library/node:22. The Node object lists only some, and late. */
  async images(): Promise<string[]> {
    return (await this.runInside(...CTR_IMAGES, 'list', '--quiet')).split('\n');
  }

  async loadArchive(path: string): Promise<void> {
    try {
      await this.programs.run('kind', ['load', 'image-archive', path, '--name', this.name]);
    } catch (error) {
      // kind imports every platform that an archive lists, and an older engine lists some that it did not save.
      if (!(error instanceof ProgramFailure && /content digest \S+ not found/.test(error.complaint))) throw error;
      const copy = `/var/${randomUUID()}.tar`;
      await this.programs.runEngine('cp', path, `${this.container}:${copy}`);
      await this.runInside(...CTR_IMAGES, 'import', '--digests', copy);
      await this.runInside('rm', copy);
    }
  }

  private runInside(...command: string[]): Promise<string> {
    return this.programs.runEngine('exec', this.container, ...command);
  }

  private identity(): string[] {
    return ['--name', this.name, '--kubeconfig', this.kubeconfigPath];
  }
}
