import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { commandsOf, expand, MAX_SCRIPT_CHARACTERS } from './shell-script.ts';
import type { ClusterView } from './view.ts';

/** Where a pod's ConfigMaps and Node are found. */
export type Objects = Pick<ClusterView, 'get'>;

/** How one container starts its server. */
export interface CommandLine {
  readonly container: unknown;
  /** Such as `vllm` or `dynamo.frontend`, where the command names one. */
  readonly program: string | undefined;
  /** Whether it runs a script that the manifests do not show, which may pass any flag. */
  readonly isHidden: boolean;
  /** Without the dashes, and with `-` for `_`. The model that `serve` is given is under `model`. */
  readonly flags: ReadonlyMap<string, string | true>;
  readonly variables: ReadonlyMap<string, string>;
  /** Flags in its script that do not reach the server, as after a line with no backslash. */
  readonly strayFlags: readonly string[];
  /** In how many different ways its script starts a server. The last is the one that is read. */
  readonly startCount: number;
  /** ConfigMaps that give it variables, and are not among the objects. */
  readonly absentMaps: readonly string[];
  /** Whether its script has a value for a variable that is not set. */
  readonly hasDefaults: boolean;
}

const PROGRAM = /^(?:.*\/)?(vllm|sglang|dynamo\.(?:frontend|vllm|sglang|trtllm))(?:\.[\w.]+)?$/;
const SHELL = /^(.*\/)?(ba|da|z|a)?sh$/;
const SHELL_OPTION = /^-[a-z]*c$/;
/** These take no value, so the word after one is not theirs. */
const SWITCH = /^(no|enable|disable|enforce|trust|skip|is)-/;

function variablesOf(container: unknown, namespace: string, objects: Objects) {
  const dataOf = (name: string | undefined) => objects.get('ConfigMap', namespace, name)?.data;
  const variables = new Map<string, string>();
  for (const source of listAt(container, 'envFrom')) {
    for (const [name, value] of Object.entries(dataOf(textAt(source, 'configMapRef', 'name')) ?? {}))
      variables.set((textAt(source, 'prefix') ?? '') + name, String(value));
  }
  for (const entry of listAt(container, 'env')) {
    const [name = '', ref] = [textAt(entry, 'name'), valueAt(entry, 'valueFrom', 'configMapKeyRef')];
    const value = valueAt(entry, 'value') ?? valueAt(dataOf(textAt(ref, 'name')), textAt(ref, 'key') ?? '');
    variables.set(
      name,
      value === undefined
        ? valueAt(entry, 'valueFrom')
          ? `$${name}`
          : ''
        : expand(String(value), variables).slice(0, MAX_SCRIPT_CHARACTERS),
    );
  }
  const absentMaps = listAt(container, 'envFrom')
    .flatMap((source) => textAt(source, 'configMapRef', 'name') ?? [])
    .filter((name) => !dataOf(name));
  return { variables, absentMaps };
}

function flagsOf(words: readonly string[]): Map<string, string | true> {
  const flags = new Map<string, string | true>();
  let takenAt = -1;
  for (const [at, word] of words.entries()) {
    if (at === takenAt || (at === 0 && word === 'serve')) continue;
    const [, written, inline] = /^--?([a-z][\w.-]*)(?:[= ](.*))?$/is.exec(word) ?? [];
    const next = words[at + 1];
    if (written) {
      const name = written.replaceAll('_', '-');
      const isValue = SWITCH.test(name) ? /^(true|false|[01])$/i.test(next ?? '') : !/^--?[a-z]/i.test(next ?? '-x');
      if (inline === undefined && isValue) takenAt = at + 1;
      // Of two flags that disagree, the later counts, so a repeated one moves to the end.
      flags.delete(name);
      flags.set(name, inline ?? (isValue ? (next as string) : true));
    } else if (takenAt === at - 1 && [...flags.keys()].at(-1) === 'served-model-name') {
      flags.set('served-model-name', `${flags.get('served-model-name')} ${word}`);
      takenAt = at;
    } else if (word.startsWith('$')) flags.set(word, true);
    // Further on, a bare word may be one of several values of a flag.
    else if (!flags.has('model') && (flags.size === 0 || word.includes('/'))) flags.set('model', word);
  }
  return flags;
}

/** The script that a shell is handed, and the words after it. */
function scriptIn(written: readonly string[]): { script: string; rest: string[] } | undefined {
  const shellAt = written.findIndex((word) => SHELL.test(word));
  const optionAt = written.findIndex((word, at) => shellAt >= 0 && at > shellAt && SHELL_OPTION.test(word));
  const [script, ...rest] = optionAt < 0 ? [] : written.slice(optionAt + (written[optionAt + 1] === '--' ? 2 : 1));
  if (script !== undefined) return { script, rest };
  // Dynamo's images hand a lone argument to a shell.
  const [only = ''] = written;
  return written.length === 1 && /\s/.test(only) ? { script: only, rest } : undefined;
}

export function commandLineOf(container: unknown, namespace: string, objects: Objects): CommandLine {
  const { variables, absentMaps } = variablesOf(container, namespace, objects);
  const command = listAt(container, 'command').map(String);
  const written = [...command, ...listAt(container, 'args').map(String)];
  const shell = scriptIn(written);
  const commands = shell
    ? commandsOf(shell.script, variables).map((words) =>
        words.flatMap((word) => (word === '$@' ? shell.rest.slice(1) : word)),
      )
    : [written.map((word) => expand(word, variables))];
  const startOf = (words: readonly string[]) =>
    words.findIndex((word, at) => PROGRAM.test(word) && (words[at - 1] === '-m' || words[at + 1] === 'serve'));
  const starts = commands.filter((each) => startOf(each) >= 0);
  const words = starts.at(-1);
  const isHidden = !words && (command.length > 0 || written.some((word) => SHELL.test(word)));
  const own = words
    ? words.slice(startOf(words) + 1)
    : isHidden
      ? listAt(container, 'args').map(String)
      : (commands[0] ?? []);
  const passedThrough = commandsOf(variables.get('NIM_PASSTHROUGH_ARGS') ?? '', variables).flat();
  const program = words && PROGRAM.exec(words[startOf(words)] as string)?.[1];
  const flags = flagsOf([...own, ...passedThrough]);
  if (isHidden && shell) flags.clear();
  const mentioned = shell && !isHidden ? [...commands.flat(), ...shell.rest] : [];
  const strayFlags = mentioned
    .flatMap((word) => /^--([a-z][\w-]*)/.exec(word)?.[1]?.replaceAll('_', '-') ?? [])
    .filter((name) => !flags.has(name));
  const startCount = new Set(starts.map((each) => each.slice(startOf(each)).join(' '))).size;
  const hasDefaults = /\$\{\w+:?[-=]/.test(shell?.script ?? '');
  return { container, program, isHidden, flags, variables, strayFlags, startCount, absentMaps, hasDefaults };
}
