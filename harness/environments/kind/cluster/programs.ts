import { spawn } from 'node:child_process';
import { EnvironmentError } from '../../../../platform/problems.ts';

type Program = 'docker' | 'kind';

/** Enough to pull a large image on a slow line. */
const TIMEOUT_MS = 20 * 60_000;
const CHECK_TIMEOUT_MS = 30_000;
const KEPT_ERROR_CHARACTERS = 16_000;
const SHOWN_ERROR_LINES = 6;

const HOW_TO_INSTALL = {
  docker: 'install Docker (https://docs.docker.com/get-docker/)',
  kind: 'install kind (https://kind.sigs.k8s.io/docs/user/quick-start/#installation)',
};

/** A program ran and did not succeed. */
export class ProgramFailure extends EnvironmentError {
  constructor(
    command: string,
    readonly complaint: string,
  ) {
    const lines = complaint.split('\n').map((line) => line.trim());
    // After its error kind prints all that kubeadm said.
    const errors = lines.filter((line) => /^error\b/i.test(line));
    const shown = (errors.length > 0 ? errors : lines.filter(Boolean)).slice(-SHOWN_ERROR_LINES);
    super(`${command} failed: ${shown.join('; ')}`);
  }
}

/** Runs docker and kind, which see our kubeconfig and never the user's. */
export class Programs {
  constructor(
    readonly kubeconfigPath: string,
    /** Stops whatever is running. Without it a program runs to its end, as cleaning up must. */
    readonly signal?: AbortSignal,
  ) {}

  /** Resolves with the standard output. Settles only once the program has ended. */
  async run(program: Program, args: readonly string[], timeoutMs = TIMEOUT_MS): Promise<string> {
    const { signal } = this;
    signal?.throwIfAborted();
    const child = spawn(program, args, {
      env: { ...process.env, KUBECONFIG: this.kubeconfigPath, KIND_EXPERIMENTAL_PROVIDER: 'docker' },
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
      throw new EnvironmentError(`${program} is not on PATH: ${HOW_TO_INSTALL[program]}`);
    }
    const words = args.slice(0, 2).filter((word) => !word.startsWith('-'));
    throw new ProgramFailure([program, ...words].join(' '), complaint.trim() || `it ended with ${ending}`);
  }

  /** Throws one error that names all that is missing. */
  async check(): Promise<void> {
    const engine = this.run('docker', ['version', '--format', '{{.Server.Version}}'], CHECK_TIMEOUT_MS).catch(
      (error) => {
        if (!(error instanceof ProgramFailure)) throw error;
        throw new EnvironmentError(
          `the Docker engine does not answer: start it, or ${HOW_TO_INSTALL.docker}. ${error.message}`,
        );
      },
    );
    const outcomes = await Promise.allSettled([engine, this.run('kind', ['version'], CHECK_TIMEOUT_MS)]);
    this.signal?.throwIfAborted();
    const faults = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason.message] : []));
    if (faults.length > 0) throw new EnvironmentError(`--env kind needs Docker and kind. ${faults.join('; ')}`);
  }
}
