import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { digestOf, type Field } from '../document/field.ts';
import { fieldOf } from '../document/reads.ts';
import { flagsOfProgram, type KnownFlags } from './known-flags.ts';
import type { Objects } from './labels.ts';
import { commandsOf, expand, expandAsKubernetes, MAX_SCRIPT_CHARACTERS } from './shell-script.ts';

/** A flag with its value, or a word that is none, with the words after it. */
export interface Argument {
  /** As it was written, without a value. */
  readonly word: string;
  /** Of a flag that the program has: in full, without `--` or `--no-`, and with `-` for `_`. */
  readonly name?: string;
  /** Several are joined by spaces. A switch is `true`, or `false` in its `--no-` form. */
  readonly value: string | true;
  /** Each of them, as it was passed. */
  readonly values?: readonly string[];
  /** Why the program would refuse it. */
  readonly fault?: string | undefined;
}

/** How one container starts its server. */
export interface CommandLine {
  readonly container: unknown;
  /** Its `command` and `args`, one after the other. */
  readonly written: readonly unknown[];
  /** Such as `vllm` or `dynamo.frontend`, where the command or the image names one. */
  readonly program: string | undefined;
  /** Whether it runs a script that the manifests do not show, which may pass any flag. */
  readonly isHidden: boolean;
  /** In order. Of two flags that disagree, only the later is here. */
  readonly args: readonly Argument[];
  /** The values of `args` by name. The model that `serve` is given is under `model`. */
  readonly flags: ReadonlyMap<string, string | true>;
  readonly variables: ReadonlyMap<string, string>;
  /** Flags in its script that do not reach the server, as after a line with no backslash. */
  readonly strayFlags: readonly string[];
  /** In how many different ways its script starts a server. The last is the one that is read. */
  readonly startCount: number;
  /** ConfigMaps that give it variables, and are not among the objects. */
  readonly absentMaps: readonly string[];
  /** Whether its script has a default for a variable, as in `${SEQS:-256}`. */
  readonly hasDefaults: boolean;
  /** Whether a shell stays the container's first process, and passes no signal on to the server. */
  readonly isBehindShell: boolean;
}

const PROGRAM = /^(?:.*\/)?(vllm|sglang|huggingfaceserver|dynamo\.(?:frontend|vllm|sglang|trtllm))(?:\.[\w.]+)?$/;
const SHELL = /^(.*\/)?(ba|da|z|a)?sh$/;
const SHELL_OPTION = /^-[a-z]*c$/;
/** Such as `--max-num-seqs=8`, `-O3` or `--limit-mm-per-prompt.image`. A space is a slip, but shows what was meant. */
const FLAG = /^(-O(?=\d)|\W*[\w-]*)(\.[\w.+-]+)?([= ]?)(.*)$/s;
const DASHES = /^--?[a-z]/i;
/** A word processor turns `--` into one of these. */
const LONG_DASH = /^-?[\u2010-\u2015\u2212]/;
/** Variables whose words are added to the arguments: by a NIM, and by KServe's script. */
const [NIM_ARGUMENTS, KSERVE_ARGUMENTS] = ['NIM_PASSTHROUGH_ARGS', 'VLLM_ADDITIONAL_ARGS'];

function variablesOf(container: unknown, namespace: string, objects: Objects) {
  const dataOf = (name: string | undefined) => objects.get('ConfigMap', namespace, name)?.data;
  const variables = new Map<string, string>();
  const absentMaps: string[] = [];
  for (const source of listAt(container, 'envFrom')) {
    const map = textAt(source, 'configMapRef', 'name');
    if (map !== undefined && !dataOf(map)) absentMaps.push(map);
    for (const [name, value] of Object.entries(dataOf(map) ?? {}))
      variables.set((textAt(source, 'prefix') ?? '') + name, String(value));
  }
  for (const entry of listAt(container, 'env')) {
    const [name = '', ref] = [textAt(entry, 'name'), valueAt(entry, 'valueFrom', 'configMapKeyRef')];
    const value = valueAt(entry, 'value') ?? valueAt(dataOf(textAt(ref, 'name')), textAt(ref, 'key') ?? '');
    // What comes from elsewhere, such as a Secret, stays `$NAME`, which marks it as unknown.
    if (value === undefined) variables.set(name, valueAt(entry, 'valueFrom') ? `$${name}` : '');
    else variables.set(name, expand(String(value), variables).slice(0, MAX_SCRIPT_CHARACTERS));
  }
  return { variables, absentMaps };
}

/** The engines take the start of a flag for the whole, as in `--gpu-memory-util`. */
function fullName(written: string, known: KnownFlags): string | undefined {
  if (known.has(written)) return written;
  const longer = written.startsWith('-') ? [] : [...known.keys()].filter((name) => name.startsWith(written));
  return longer.length === 1 ? longer[0] : undefined;
}

/** `following` are the words up to the next flag. Those that are its values are taken off. */
function argumentOf(word: string, following: string[], program: string | undefined): Argument {
  const known = flagsOfProgram(program);
  const [, flag = word, key = '', joint, inline] = FLAG.exec(word) ?? [];
  const spelt = flag.replace(/^--/, '').replaceAll('_', program?.endsWith('sglang') ? '_' : '-');
  const isNegated = spelt.startsWith('no-') && known.get(spelt.slice(3))?.takes === 'nothing';
  const name = DASHES.test(word) ? fullName(isNegated ? spelt.slice(3) : spelt, known) : undefined;
  const takes = name === undefined ? 'several' : known.get(name)?.takes;
  // A variable that is left unfilled may hold further flags.
  const end = following.findIndex((each, at) => at > 0 && each.startsWith('$'));
  const isOnOrOff = /^(true|false|[01])$/i.test(following[0] ?? '');
  const count = takes === 'several' ? (end < 0 ? Infinity : end) : Number(takes === 'one' || isOnOrOff);
  const values = joint || inline ? [inline ?? ''] : following.splice(0, count);
  const given = values.length > 0 ? values.join(' ') : undefined;
  if (name === undefined) return { word: flag + key, value: given ?? true };
  const value = key ? `${key.slice(1)}=${given}` : (given ?? (isNegated ? 'false' : true));
  const fault = [
    joint === ' ' && 'a flag and its value must be two arguments',
    takes === 'nothing' && given !== undefined && 'the server exits, since this flag takes no value',
    takes === 'one' && given === undefined && 'the server exits, since this flag needs a value',
  ].find((each) => typeof each === 'string');
  return { word: flag, name, value, values, fault };
}

function argumentsOf(words: readonly string[], program: string | undefined): Argument[] {
  const known = flagsOfProgram(program);
  const groups: string[][] = [[]];
  for (const word of words.slice(Number(words[0] === 'serve')).filter((word) => word !== '--')) {
    const hasLostDashes = word.includes('-') && known.has(word.replace(/=.*/s, ''));
    if (DASHES.test(word) || LONG_DASH.test(word) || hasLostDashes) groups.push([]);
    groups.at(-1)?.push(word);
  }
  const parsed = groups.map((rest, at) => ({ rest, flag: at > 0 && argumentOf(rest.shift() ?? '', rest, program) }));
  let hasModel = parsed.some(({ flag }) => flag && /^model(-path)?$/.test(flag.name ?? ''));
  const all = parsed.flatMap(({ flag, rest }): Argument[] => [
    ...(flag ? [flag] : []),
    ...rest.map((word) => {
      if (hasModel || !/^[\w./~]/.test(word)) return { word, value: true as const };
      hasModel = true;
      return { word, name: 'model', value: word };
    }),
  ]);
  // A later flag overrides an earlier one, but `--config.a=1 --config.b=2` set different keys, and both count.
  const idOf = ({ name, word, value }: Argument) => `${name ?? word} ${/^[\w.+-]+=/.exec(String(value))}`;
  const latest = new Map(all.map((each) => [idOf(each), each]));
  return all.filter((each) => latest.get(idOf(each)) === each);
}

/** The script that a shell is handed, and the words after it. */
export function scriptIn(written: readonly string[]): { script: string; rest: string[] } | undefined {
  const shellAt = written.findIndex((word) => SHELL.test(word));
  const optionAt = written.findIndex((word, at) => shellAt >= 0 && at > shellAt && SHELL_OPTION.test(word));
  const [script, ...rest] = optionAt < 0 ? [] : written.slice(optionAt + (written[optionAt + 1] === '--' ? 2 : 1));
  return script === undefined ? undefined : { script, rest };
}

/** Without `exec`, bash gives its place only to the last command of a script. Debian's `sh` does not even do that. */
function keepsShell(shell: string, commands: readonly string[][], server: readonly string[]): boolean {
  const run = commands.filter(([name]) => name);
  if (!SHELL.test(shell) || server.includes('exec') || run.some(([name]) => name === 'trap')) return false;
  return run.at(-1) !== server || (run.length > 1 && /(^|\/)(da)?sh$/.test(shell));
}

/** `eval` reads its words once more, with the script's own arguments among them. */
function commandsIn({ script, rest }: { script: string; rest: string[] }, variables: Map<string, string>): string[][] {
  const passed = rest.slice(1);
  if (!variables.has(KSERVE_ARGUMENTS)) variables.set(KSERVE_ARGUMENTS, '');
  return commandsOf(script, variables).flatMap(([first = '', ...others]) => {
    if (first !== 'eval') return [[first, ...others].flatMap((word) => (word === '$@' ? passed : word))];
    const evaluated = others.join(' ').replace('$@', () => passed.join(' '));
    return commandsOf(evaluated, variables);
  });
}

export function commandLineOf(container: unknown, namespace: string, objects: Objects): CommandLine {
  const { variables, absentMaps } = variablesOf(container, namespace, objects);
  const [command = [], args = []] = ['command', 'args'].map((key) => listAt(container, key).map(String));
  const written = [...command, ...args];
  // Dynamo's images hand a lone argument to a shell.
  const shell = scriptIn(written.length === 1 && /\s/.test(written.join()) ? ['sh', '-c', ...written] : written);
  const commands = shell ? commandsIn(shell, variables) : [written.map((word) => expandAsKubernetes(word, variables))];
  const startOf = (words: readonly string[]) =>
    words.findIndex((word, at) => PROGRAM.test(word) && (words[at - 1] === '-m' || words[at + 1] === 'serve'));
  const starts = commands.filter((each) => startOf(each) >= 0);
  const words = starts.at(-1);
  const isHidden = !words && (command.length > 0 || written.some((word) => SHELL.test(word)));
  const own = words ? words.slice(startOf(words) + 1) : isHidden ? (shell ? [] : args) : (commands[0] ?? []);
  const entrypoint = isHidden ? undefined : /vllm(?=-openai)|huggingfaceserver/.exec(imageOf({ container }))?.[0];
  const program = words ? PROGRAM.exec(words[startOf(words)] as string)?.[1] : entrypoint;
  const passedThrough = program ? [] : commandsOf(variables.get(NIM_ARGUMENTS) ?? '', variables).flat();
  const parsed = argumentsOf([...own, ...passedThrough], program);
  const flags = new Map(parsed.map(({ name, word, value }) => [name ?? word, value]));
  const mentioned = shell && !isHidden ? [...commands.flat(), ...shell.rest] : [];
  const strayFlags = mentioned
    .flatMap((word) => /^--([a-z][\w-]*)/.exec(word)?.[1]?.replaceAll('_', '-') ?? [])
    .map((name) => fullName(name.replace(/^no-/, ''), flagsOfProgram(program)) ?? name)
    .filter((name) => !flags.has(name));
  return {
    container,
    written: ['command', 'args'].flatMap((key) => listAt(container, key)),
    program,
    isHidden,
    args: parsed,
    flags,
    variables,
    strayFlags,
    startCount: new Set(starts.map((each) => each.slice(startOf(each)).join(' '))).size,
    absentMaps,
    hasDefaults: /\$\{\w+:?[-=][^}]/.test(shell?.script ?? ''),
    isBehindShell: words !== undefined && keepsShell(command[0] ?? '', commands, words),
  };
}

export const imageOf = ({ container }: Pick<CommandLine, 'container'>) => textAt(container, 'image') ?? '';

const USUAL_PORTS: Readonly<Record<string, string>> = { vllm: '8000', sglang: '30000' };

/** The port that its server listens on. Undefined where the manifests do not settle it. */
export function portOf({ program = '', flags, variables, isHidden, strayFlags }: CommandLine): string | undefined {
  const mayBeElsewhere =
    strayFlags.includes('port') || [...flags.keys()].some((name) => name === 'config' || name.startsWith('$'));
  const ofNim = variables.get('NIM_SERVER_PORT') ?? variables.get('NIM_HTTP_API_PORT');
  const port = String(USUAL_PORTS[program] ? (flags.get('port') ?? USUAL_PORTS[program]) : ofNim);
  return !isHidden && !mayBeElsewhere && /^\d+$/.test(port) ? port : undefined;
}

/** A digest of the ConfigMaps that a container has as files: at a path, or anywhere. A change to one is then seen. */
export function filesMounted(pod: KubeObject, container: unknown, objects: Objects, path?: string): string | undefined {
  const names = listAt(container, 'volumeMounts')
    .filter((mount) => path?.startsWith(textAt(mount, 'mountPath') ?? '/') ?? true)
    .map((mount) => textAt(mount, 'name'));
  const files = listAt(pod, 'spec', 'volumes')
    .filter((volume) => names.includes(textAt(volume, 'name')))
    .flatMap((volume) => objects.get('ConfigMap', namespaceOf(pod), textAt(volume, 'configMap', 'name'))?.data ?? []);
  return files.length > 0 ? digestOf(JSON.stringify(files)) : undefined;
}

/** Where an argument or a variable was written, if that was in the manifests. */
export function placeOfWord({ container }: CommandLine, word: string): Field | undefined {
  const entries = listAt(container, 'env');
  const texts = [
    ...entries.flatMap((entry) => fieldOf(entry)?.at('value') ?? []),
    ...['command', 'args'].flatMap((key) => fieldOf(valueAt(container, key))?.items() ?? []),
  ];
  return (
    fieldOf(entries.findLast((entry) => textAt(entry, 'name') === word)) ??
    texts.findLast(({ value }) => String(value) === word) ??
    texts.findLast(({ text }) => text?.includes(word))?.at(word) ??
    fieldOf(container)
  );
}
