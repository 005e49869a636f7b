import { textAt, valueAt } from '../../../../platform/json.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';
import { type Engine, type EngineName, HOW_TO_INSTALL, MissingProgram, ProgramFailure, Programs } from './programs.ts';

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
export async function checkPrerequisites(kubeconfigPath: string, signal: AbortSignal): Promise<Engine> {
  const programs = new Programs(kubeconfigPath, { name: 'docker' }, signal);
  const ask: Ask = (program, ...args) => programs.run(program, args, CHECK_TIMEOUT_MS);
  const name = await chooseEngine(ask);
  const outcomes = await Promise.allSettled([describeEngine(name, ask), checkKind(ask)]);
  signal.throwIfAborted();
  const [engine, kind] = outcomes;
  if (engine.status === 'fulfilled' && kind.status === 'fulfilled') return engine.value;
  const faults = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason.message] : []));
  throw new EnvironmentError(`--env kind needs Docker or Podman, and kind. ${faults.join('; ')}`);
}
