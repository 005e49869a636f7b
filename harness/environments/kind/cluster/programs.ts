import { spawn } from 'node:child_process';
import { textAt, valueAt } from '../../../../platform/json.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';

type EngineName = 'docker' | 'podman';
type Program = EngineName | 'kind';

/** Enough to pull a large image on a slow line. */
const TIMEOUT_MS = 20 * 60_000;

const KEPT_ERROR_CHARACTERS = 16_000;
const SHOWN_ERROR_LINES = 6;

const HOW_TO_INSTALL = {
  podman: 'install Podman (https://podman.io/docs/installation)',
  docker: 'install Docker (https://docs.docker.com/get-docker/)',
  kind: 'install kind (https://kind.sigs.k8s.io/docs/user/quick-start/#installation)',
};

export interface Engine {
  readonly name: EngineName;
  /** Such as `linux/arm64`, where the engine says. */
  readonly platform?: string | undefined;
}

/** A program ran and did not succeed. */
export class ProgramFailure extends EnvironmentError {
  constructor(
    command: string,
    readonly complaint: string,
  ) {
    const lines = complaint.split('\n').map((line) => line.trim());
    // kind's error is only an exit status. The cause follows, and after it may come all that kubeadm said.
    const errors = lines.filter((line) => /^(error\b|Command Output: .|ctr: )/i.test(line));
    const shown = (errors.length > 0 ? errors : lines.filter(Boolean)).slice(-SHOWN_ERROR_LINES);
    super(`${command} failed: ${shown.join('; ')}`);
  }
}

class MissingProgram extends EnvironmentError {}

/** Runs the container engine and kind, which see our kubeconfig and never the user's. */
export class Programs {
  constructor(
    readonly kubeconfigPath: string,
    readonly engine: Engine,
    /** Stops whatever is running. Without it a program runs to its end, as cleaning up must. */
    readonly signal?: AbortSignal,
  ) {}

  /** Resolves with the standard output. Settles only once the program has ended. */
  async run(program: Program, args: readonly string[], timeoutMs = TIMEOUT_MS): Promise<string> {
    const { signal } = this;
    signal?.throwIfAborted();
    const child = spawn(program, args, {
      env: { ...process.env, KUBECONFIG: this.kubeconfigPath, KIND_EXPERIMENTAL_PROVIDER: this.engine.name },
      stdio: ['ignore', 'pipe', 'pipe'],
      // In a process group of its own, so that Ctrl-C reaches only us and we choose what to stop.
      detached: true,
    });
    let output = '';
    let complaint = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
    child.stderr.setEncoding('utf8').on('data', (text) => {
      complaint = (complaint + text).slice(-KEPT_ERROR_CHARACTERS);
    });
    const stop = () => {
      try {
        if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // The group has just ended, or this system has no groups.
        child.kill('SIGKILL');
      }
    };
    const timer = setTimeout(() => {
      complaint = `no answer in ${timeoutMs / 1000}s`;
      stop();
    }, timeoutMs);
    signal?.addEventListener('abort', stop);
    const ending = await new Promise<NodeJS.ErrnoException | number | string>((resolve) => {
      child.on('error', resolve).on('close', (code, killedBy) => resolve(code ?? String(killedBy)));
    });
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);

    signal?.throwIfAborted();
    if (ending === 0) return output;
    if (ending instanceof Error && ending.code === 'ENOENT') {
      throw new MissingProgram(`${program} is not on PATH: ${HOW_TO_INSTALL[program]}`);
    }
    const words = args.slice(0, 2).filter((word) => !word.startsWith('-'));
    throw new ProgramFailure([program, ...words].join(' '), complaint.trim() || `it ended with ${ending}`);
  }

  runEngine(...args: string[]): Promise<string> {
    return this.run(this.engine.name, args);
  }

  /** For cleaning up, or for stopping on another signal. */
  with(signal?: AbortSignal): Programs {
    return new Programs(this.kubeconfigPath, this.engine, signal);
  }
}

const CHECK_TIMEOUT_MS = 30_000;
const MIN_MEMORY_GIB = 1.8;
/** Earlier releases cannot start the node images of today's Kubernetes. */
const MIN_KIND_MINOR = 20;
const TITLES = { docker: 'Docker', podman: 'Podman' };

type Ask = (program: EngineName | 'kind', ...args: string[]) => Promise<string>;

/** As kind does: the one that its variable names, else Docker, else Podman. Podman can pose as `docker`. */
async function chooseEngine(ask: Ask): Promise<EngineName> {
  const named = process.env.KIND_EXPERIMENTAL_PROVIDER;
  if (named === 'docker' || named === 'podman') return named;
  if (named)
    throw new EnvironmentError(
      `--env kind works with Docker and Podman, but KIND_EXPERIMENTAL_PROVIDER is ${JSON.stringify(named)}; unset it`,
    );
  const versionOf = (name: EngineName) =>
    ask(name, '-v').catch((error) => (error instanceof MissingProgram ? undefined : ''));
  const docker = await versionOf('docker');
  const isDocker = docker !== undefined && !/^podman/i.test(docker);
  return isDocker || (await versionOf('podman')) === undefined ? 'docker' : 'podman';
}

async function describeEngine(name: EngineName, ask: Ask) {
  const answer = async (...args: string[]) =>
    ask(name, ...args).catch((error) => {
      if (!(error instanceof ProgramFailure)) throw error;
      const remedy = /permission denied/i.test(error.complaint)
        ? 'add your user to the docker group'
        : `start it, or ${HOW_TO_INSTALL[name]}`;
      throw new EnvironmentError(`the ${TITLES[name]} engine does not answer: ${remedy}. ${error.message}`);
    });
  const platform =
    name === 'docker' ? (await answer('version', '--format', '{{.Server.Os}}/{{.Server.Arch}}')).trim() : '';
  const text = await answer('info', '--format', '{{json .}}');
  const info: unknown = text.startsWith('{') ? JSON.parse(text) : {};
  const gib = Number(valueAt(info, 'MemTotal') ?? valueAt(info, 'host', 'memTotal')) / 2 ** 30;
  const isRootless =
    /rootless/.test(String(valueAt(info, 'SecurityOptions'))) || valueAt(info, 'host', 'security', 'rootless');
  const cgroups = textAt(info, 'CgroupVersion') ?? textAt(info, 'host', 'cgroupVersion');
  const faults = [
    platform.startsWith('windows') && 'Docker is set to Windows containers: switch it to Linux containers',
    gib < MIN_MEMORY_GIB && `${TITLES[name]} has ${gib.toFixed(1)} GiB of memory: give its machine 2 GiB or more`,
    isRootless &&
      cgroups?.endsWith('1') &&
      `rootless ${TITLES[name]} needs cgroup v2: see https://kind.sigs.k8s.io/docs/user/rootless/`,
  ].filter(Boolean);
  if (faults.length > 0) throw new EnvironmentError(faults.join('; '));
  return { name, platform: /^linux\/\w+$/.test(platform) ? platform : undefined };
}

async function checkKind(ask: Ask): Promise<void> {
  const [version, minor] = /v0\.(\d+)\S*/.exec(await ask('kind', 'version')) ?? [];
  if (Number(minor) < MIN_KIND_MINOR)
    throw new EnvironmentError(`kind ${version} is older than v0.${MIN_KIND_MINOR}: ${HOW_TO_INSTALL.kind}`);
}

/** Finds the engine that kind would use. Before a boot that takes minutes, throws one error that names all that is wrong. */
export async function checkPrerequisites(kubeconfigPath: string, signal?: AbortSignal): Promise<Engine> {
  const programs = new Programs(kubeconfigPath, { name: 'docker' }, signal);
  const ask: Ask = (program, ...args) => programs.run(program, args, CHECK_TIMEOUT_MS);
  const name = await chooseEngine(ask);
  const outcomes = await Promise.allSettled([describeEngine(name, ask), checkKind(ask)]);
  signal?.throwIfAborted();
  const [engine, kind] = outcomes;
  if (engine.status === 'fulfilled' && kind.status === 'fulfilled') return engine.value;
  const faults = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason.message] : []));
  throw new EnvironmentError(`--env kind needs Docker or Podman, and kind. ${faults.join('; ')}`);
}
