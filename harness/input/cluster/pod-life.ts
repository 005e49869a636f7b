import type { ServerFlavourName } from '../../../mocks/exporters/servers/flavours.ts';
import { roleOf } from '../../../platform/dynamo.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import type { PodLife, Probe } from '../../model/container.ts';
import { USUAL_GRACE_MS } from '../../model/kubelet.ts';
import type { Field } from '../document/field.ts';
import { fieldOf } from '../document/reads.ts';
import { type CommandLine, portOf, scriptIn } from './command-line.ts';
import type { PodFacts } from './pod-facts.ts';
import { commandsOf } from './shell-script.ts';
import { containersOf, count, portAt, settingAt, titleOf, type Workload, warnOfRefusal } from './workloads.ts';

/** A workload of the manifests, with what has been read of its server. */
export interface Declared {
  readonly workload: Workload;
  readonly facts: PodFacts;
  readonly line: CommandLine;
}

/** By the page that a probe asks for. vLLM's `/health` only says that its engine has not died, so a hang passes. */
const PAGES: readonly (readonly [page: RegExp, servers: RegExp, needs: Probe['needs']])[] = [
  [/^\/v1\/(chat\/)?completions$/, /./, 'a token'],
  [/^\/(health|health_generate|generate)$/, /^sglang$/, 'a token'],
  // Its proxy answers while the model loads.
  [/^\/v1\/health\/live$/, /^nim-2$/, 'nothing'],
  [/^\/(v1\/(health\/(live|ready)|metrics|version)|(get_)?(model|server)_info)$/, /^(nim|sglang)/, 'an answer'],
  [/^\/live$/, /^dynamo$/, 'an answer'],
  [/^\/(health|ping|metrics|load|version|v1\/models)$/, /./, 'an answer'],
];
const OWN_URL = /(https:\/\/)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\$[({]?POD_IP[})]?):([^/\s]+)(\/[\w/]*)/;
const IDLE_COMMAND = /^(.*\/)?(echo|printf|date|true|:|exit|set)$/;
/** Of a command's words, one to a line, so that `["sleep", "20"]` matches and the mistake `["sleep 20"]` does not. */
const SLEEP = /^(?:\S*\/)?(?:sleep\n|python3?\n-c\nimport time; ?time\.sleep\()(\d*\.?\d+)([smh]?)\)?$/;
const UNIT_MS: Readonly<Record<string, number>> = { '': 1000, s: 1000, m: 60_000, h: 3_600_000 };

/** The simple commands of a probe or hook that has `exec`. */
function commandsIn(handler: unknown, { variables }: CommandLine): string[][] {
  const words = listAt(handler, 'exec', 'command').map(String);
  const shell = scriptIn(words);
  const commands = shell ? commandsOf(shell.script, new Map(variables)) : [words];
  return commands.map((each) => each.slice(each[0] === 'exec' ? 1 : 0)).filter(([name]) => name !== undefined);
}

const isIdle = ([name = '']: readonly string[]) => IDLE_COMMAND.test(name);

/** What a probe asks of its own pod, by `httpGet` or by a command. */
function requestOf(probe: unknown) {
  const [get, command] = [valueAt(probe, 'httpGet'), listAt(probe, 'exec', 'command').join(' ')];
  const [, secure, port, path = textAt(get, 'path')] = OWN_URL.exec(command) ?? [];
  const page = path?.replace(/^\/?/, '/').replace(/\/?(\?.*)?$/, '') ?? '';
  return { get, command, port, page, isSecure: secure !== undefined || textAt(get, 'scheme') === 'HTTPS' };
}

/** Why a healthy server would fail it. The port of an `httpGet` is judged with those of the traffic. */
function faultOf(probe: unknown, { line, workload }: Declared): string | false {
  const { get, command, port, page, isSecure } = requestOf(probe);
  const listening = portOf(line);
  // Another container may answer for the server.
  const asked = port ?? portAt(workload.pod, valueAt(get, 'port')).number;
  if (!(get || port) || !listening || (String(asked) !== listening && containersOf(workload.pod).length > 1))
    return false;
  if (Number(port) > 0 && port !== listening) return `it asks port ${port}, and the server has ${listening}`;
  // An operator's own settings may add the certificate.
  if (line.flags.has('ssl-certfile') ? !isSecure : isSecure && !valueAt(workload.owner.metadata, 'ownerReferences'))
    return `the server does not speak ${isSecure ? 'HTTPS' : 'plain HTTP'}`;
  if (get && page.endsWith('/completions')) return `${page} takes only a POST`;
  const hasKey = line.flags.has('api-key') || line.variables.get('VLLM_API_KEY');
  const isSigned = /authorization|bearer/i.test(JSON.stringify([valueAt(get, 'httpHeaders'), command]));
  return !!hasKey && !isSigned && page.startsWith('/v1/') && `${page} needs the server's API key`;
}

/** Undefined where we cannot tell. */
function needsOf(probe: unknown, line: CommandLine, server: string): Probe['needs'] | undefined {
  if (valueAt(probe, 'tcpSocket')) return server === 'nim-2' ? 'nothing' : 'an answer';
  const commands = commandsIn(probe, line);
  if (commands.length > 0 && commands.every(isIdle)) return 'nothing';
  const { page } = requestOf(probe);
  const isLight = /^(false|0|no|n)$/i.test(line.variables.get('SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION') ?? '');
  if (isLight && page === '/health') return 'an answer';
  return PAGES.find(([pattern, servers]) => pattern.test(page) && servers.test(server))?.[2];
}

function probeOf(container: unknown, kind: Probe['kind'], needs: (probe: unknown) => Probe['needs']) {
  const probe = valueAt(container, `${kind}Probe`);
  if (!probe) return undefined;
  // To Kubernetes, 0 is the same as leaving it out.
  const read = (key: string, usual: number) => settingAt(probe, key, count) || usual;
  return {
    kind,
    needs: needs(probe),
    delayMs: 1000 * read('initialDelaySeconds', 0),
    periodMs: 1000 * read('periodSeconds', 10),
    timeoutMs: 1000 * read('timeoutSeconds', 1),
    successes: read('successThreshold', 1),
    failures: read('failureThreshold', 3),
  };
}

/** How long its `preStop` sleeps, and whether that is all that it does. */
function preStopOf(container: unknown, line: CommandLine) {
  const hook = valueAt(container, 'lifecycle', 'preStop');
  const sleepsMs = commandsIn(hook, line)
    .filter((words) => !isIdle(words))
    .map((words) => SLEEP.exec(words.join('\n')))
    .map((found) => found && Number(found[1]) * (UNIT_MS[found[2] ?? ''] as number));
  const actionMs = 1000 * (settingAt(valueAt(hook, 'sleep'), 'seconds', count) ?? 0);
  return { hook, sleepMs: actionMs + sum(sleepsMs.map(Number)), isPlain: !sleepsMs.includes(null) };
}

/** What its command line says of SIGTERM. */
function drainOf({ flags, variables, program }: CommandLine, isFrontend: boolean, owner: Field): number | undefined {
  if (/^(true|1)$/i.test(variables.get('SGL_FORCE_SHUTDOWN') ?? '') && program === 'sglang') return 0;
  const name = isFrontend ? 'DYN_HTTP_GRACEFUL_SHUTDOWN_TIMEOUT_SECS' : '--shutdown-timeout';
  const seconds = isFrontend ? variables.get(name) : flags.get('shutdown-timeout');
  if (seconds === undefined) return undefined;
  if (/^\d+$/.test(String(seconds))) return 1000 * Number(seconds);
  return owner.warn('not-modelled', `the ${name} of ${owner.origin.owner} is no whole number of seconds`, name);
}

/** The probes, hook and grace period of a workload's server. Its other containers are taken to be healthy. */
export function lifeOf(declared: Declared, flavour: ServerFlavourName): PodLife {
  const { workload, line } = declared;
  const { pod } = workload;
  const [owner, written] = [titleOf(workload), fieldOf(workload.owner) as Field];
  // Dynamo answers for its workers, whatever their engine.
  const server = roleOf(pod) || line.program?.startsWith('dynamo') ? 'dynamo' : flavour;
  const warn = (map: unknown, what: string) =>
    fieldOf(map)?.warn('not-modelled', `of ${owner}, a run does not model ${what}`);
  const needs = (probe: unknown) =>
    needsOf(probe, line, server) ??
    warn(probe, 'what this probe asks: it is taken to pass once the model is loaded') ??
    'an answer';
  for (const name of ['startupProbe', 'readinessProbe', 'livenessProbe']) {
    const probe = valueAt(line.container, name);
    const fault = faultOf(probe, declared);
    const place = fieldOf(probe) ?? written;
    if (fault) place.warn('cannot-start', `the ${name} of ${owner} never passes: ${fault}`, `${name}: ${fault}`);
    if (name !== 'readinessProbe' && Number(valueAt(probe, 'successThreshold')) > 1)
      warnOfRefusal(probe, 'successThreshold', 'it must be 1');
  }
  const { hook, sleepMs, isPlain } = preStopOf(line.container, line);
  if (!isPlain) warn(hook, 'what its preStop does besides sleep; if it waits for requests, give it a terminationGrace');

  const sidecars = containersOf(pod).filter((container) => container !== line.container);
  const delaysMs = sidecars.flatMap((container) =>
    (['startup', 'readiness'] as const).map((kind) => probeOf(container, kind, () => 'nothing')?.delayMs ?? 0),
  );
  const graceSeconds = settingAt(pod.spec, 'terminationGracePeriodSeconds', count);
  const action = valueAt(hook, 'sleep');
  if (Number(valueAt(action, 'seconds')) > (graceSeconds ?? USUAL_GRACE_MS / 1000))
    warnOfRefusal(action, 'seconds', 'it is longer than terminationGracePeriodSeconds');
  // The first process of a container ignores SIGTERM unless it asks for it. Any other shell dies, and its container too.
  const isFirst = ['shareProcessNamespace', 'hostPID'].every((key) => valueAt(pod.spec, key) !== true);
  return {
    owner,
    startup: probeOf(line.container, 'startup', needs),
    readiness: probeOf(line.container, 'readiness', needs),
    liveness: probeOf(line.container, 'liveness', needs),
    sidecarsMs: Math.max(0, ...delaysMs),
    preStopMs: line.isBehindShell && isFirst ? Infinity : sleepMs,
    graceMs: graceSeconds === undefined ? undefined : 1000 * graceSeconds,
    drainMs: line.isBehindShell ? 0 : drainOf(line, flavour === 'dynamo', written),
  };
}
