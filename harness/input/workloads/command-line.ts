import { parse } from 'shell-quote';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { Objects } from './workloads.ts';
import { isIn } from './workloads.ts';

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
}

const PROGRAM = /^(?:.*\/)?(vllm|sglang|dynamo\.(?:frontend|vllm|sglang|trtllm))(?:\.[\w.]+)?$/;
const SHELL = /^(.*\/)?(ba|da|z|a)?sh$/;
const VARIABLE = /\$\((\w+)\)|\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)/g;
/** Quoted text, which stays; a joined line and a comment, which go; and the end of a line. */
const LINE_SYNTAX = /('[^']*'|"(?:\\.|[^"\\])*")|\\\n|(?<!\S)#[^\n]*|(\n)/gs;
const MAX_SCRIPT_CHARACTERS = 100_000;

const expand = (text: string, variables: ReadonlyMap<string, string>) =>
  text.replace(
    VARIABLE,
    (whole, first, second, otherwise, third) => variables.get(first ?? second ?? third) ?? otherwise ?? whole,
  );

function variablesOf(container: unknown, namespace: string, objects: Objects): Map<string, string> {
  const dataOf = (name: string | undefined) =>
    objects
      .list('ConfigMap')
      .filter(isIn(namespace))
      .find(({ metadata }) => metadata.name === name)?.data;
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
  return variables;
}

/** The simple commands of a script, each as its words. It runs nothing, and follows only plain assignments. */
function commandsOf(script: string, variables: Map<string, string>): string[][] {
  const lines = script
    .slice(0, MAX_SCRIPT_CHARACTERS)
    .replace(LINE_SYNTAX, (_, quoted, end) => quoted ?? (end ? '\0' : ' '))
    .split('\0');
  return lines.flatMap((line) => {
    const commands: string[][] = [[]];
    // What is left unexpanded is unknown, and must stay one word.
    const text = expand(line, variables)
      .slice(0, MAX_SCRIPT_CHARACTERS)
      .replace(/\$\([^)]*\)?|\$\{[^}]*\}?/g, '$$UNKNOWN');
    for (const token of parse(text, (name) => `$${name}`)) {
      if (typeof token === 'string') commands.at(-1)?.push(token);
      else if ('pattern' in token) commands.at(-1)?.push(token.pattern);
      else commands.push([]);
    }
    for (const word of commands.flat()) {
      const [, name, value] = /^([A-Z_][A-Z\d_]*)=(.*)$/s.exec(word) ?? [];
      if (name) variables.set(name, value as string);
    }
    return commands;
  });
}

function flagsOf(words: readonly string[]): Map<string, string | true> {
  const flags = new Map<string, string | true>();
  const isFlag = (word: string | undefined) => word === undefined || /^--?[a-z]/i.test(word);
  for (const [at, word] of words.entries()) {
    const [, name, inline] = /^--?([a-z][\w.-]*)(?:[= ](.*))?$/is.exec(word) ?? [];
    const next = words[at + 1];
    if (name) flags.set(name.replaceAll('_', '-'), inline ?? (isFlag(next) ? true : (next as string)));
    else if (at === 0 || (at === 1 && words[0] === 'serve')) flags.set('model', word);
    if (word.startsWith('$') && (at === 0 || !isFlag(words[at - 1]))) flags.set(word, true);
  }
  if (flags.get('model') === 'serve') flags.delete('model');
  return flags;
}

export function commandLineOf(container: unknown, namespace: string, objects: Objects): CommandLine {
  const variables = variablesOf(container, namespace, objects);
  const command = listAt(container, 'command').map(String);
  const written = [...command, ...listAt(container, 'args').map(String)];
  const scriptAt = SHELL.test(written[0] ?? '') ? written.findIndex((word) => /^-\w*c$/.test(word)) + 1 : 0;
  // Dynamo's images hand a lone argument to a shell.
  const script =
    scriptAt > 0 ? written[scriptAt] : written.length === 1 && /\s/.test(written[0] ?? '') ? written[0] : undefined;
  const passedOn = scriptAt > 0 ? written.slice(scriptAt + 2) : [];
  const commands =
    script === undefined
      ? [written.map((word) => expand(word, variables))]
      : commandsOf(script, variables).map((words) => words.flatMap((word) => (word === '$@' ? passedOn : word)));
  const startOf = (words: readonly string[]) =>
    words.findIndex((word, at) => PROGRAM.test(word) && (words[at - 1] === '-m' || words[at + 1] === 'serve'));
  const words = commands.findLast((each) => startOf(each) >= 0);
  const isHidden = !words && command.length > 0;
  const own = words
    ? words.slice(startOf(words) + 1)
    : isHidden
      ? listAt(container, 'args').map(String)
      : (commands[0] ?? []);
  const passedThrough = commandsOf(variables.get('NIM_PASSTHROUGH_ARGS') ?? '', variables).flat();
  const program = words && PROGRAM.exec(words[startOf(words)] as string)?.[1];
  const flags = flagsOf([...own, ...passedThrough]);
  if (isHidden && script !== undefined) flags.clear();
  return { container, program, isHidden, flags, variables };
}
