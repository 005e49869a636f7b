import { spawn } from 'node:child_process';
import { EnvironmentError } from '../../../../platform/problems.ts';

export type EngineName = 'docker' | 'podman';
type Program = EngineName | 'kind';

/** Enough to pull a large image on a slow line. */
const TIMEOUT_MS = 20 * 60_000;

const KEPT_ERROR_CHARACTERS = 16_000;
const SHOWN_ERROR_LINES = 6;

export const HOW_TO_INSTALL = {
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

export class MissingProgram extends EnvironmentError {}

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
