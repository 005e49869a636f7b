import { parse, quote } from 'shell-quote';

export const MAX_SCRIPT_CHARACTERS = 100_000;

const VARIABLE = /"\$\{(\w+)\[@\]\}"|\$\((\w+)\)|\$\{(\w+)(?:\[[@*]\]|(:?)[-=]([^}]*))?\}|\$(\w+)/g;
/** Quoted text, which stays, and then a joined line or a comment, which go. */
const COMMENTS = /('[^']*'|"(?:\\.|[^"\\])*")|\\\r?\n|(?<!\S)#[^\n]*/gs;
const ARRAY = /(?<!\S)(\w{1,100}\+?=)\(([^()]*)\)/g;
/** What stays in one piece, and then a redirection, or the end of a command. */
const COMMAND_ENDS =
  /('[^']*'|"(?:\\.|[^"\\])*"|\$\([^()]*\))|((?:(?<!\S)\d|&)?>>?(?:&[\d-]| ?[^\s;|&]+))|(\n|;|&&|\|\|)/gs;
const ASSIGNMENT = /^([a-z_]\w*)(\+?)=(.*)$/is;
const BEFORE_A_COMMAND = /^(then|else|do|export|local|readonly|declare|-[a-z])$/;

/** What has no value stays as it was written. */
export const expand = (text: string, variables: ReadonlyMap<string, string>) =>
  text.replace(VARIABLE, (whole, array, ofKubernetes, braced, colon, otherwise, bare) => {
    const value = variables.get(array ?? ofKubernetes ?? braced ?? bare);
    return (colon ? value || otherwise : (value ?? otherwise)) ?? whole;
  });

/** Without a shell, only `$(NAME)` is filled in. */
export const expandAsKubernetes = (text: string, variables: ReadonlyMap<string, string>) =>
  text.replace(/\$\((\w+)\)/g, (whole, name) => variables.get(name) ?? whole);

function wordsOf(statement: string, variables: ReadonlyMap<string, string>): string[][] {
  const commands: string[][] = [[]];
  // What is left unexpanded is unknown, and must stay one word.
  const text = expand(statement.replace(/\$\{@\}/g, '$$@'), variables)
    .slice(0, MAX_SCRIPT_CHARACTERS)
    .replace(/\$\([^)]*\)?|\$\{[^}]*\}?|`[^`]*`/g, '$$UNKNOWN');
  for (const token of parse(text, (name) => `$${name}`)) {
    if (typeof token === 'string') commands.at(-1)?.push(token);
    else if ('pattern' in token) commands.at(-1)?.push(token.pattern);
    else commands.push([]);
  }
  return commands;
}

/** The simple commands of a script, each as its words. It runs nothing, and follows only plain assignments. */
export function commandsOf(script: string, variables: Map<string, string>): string[][] {
  const statements = script
    .slice(0, MAX_SCRIPT_CHARACTERS)
    .replace(COMMENTS, (_, quoted) => quoted ?? ' ')
    .replace(ARRAY, (_, start, items) => start + quote([items.replace(/\s+/g, ' ')]))
    .replace(COMMAND_ENDS, (_, kept, redirection, end) => kept ?? (redirection ? ' ' : `\0${end.trim()}`))
    .split('\0');
  /** For each block that is open, whether it may be skipped. */
  const blocks: boolean[] = [];
  return statements.flatMap((statement, at) => {
    const commands = wordsOf(statement.replace(/^(;|&&|\|\|)/, ''), variables);
    const opening = commands[0]?.find((word) => !BEFORE_A_COMMAND.test(word)) ?? '';
    // KServe's script asks whether vLLM is recent enough for a flag, and it is taken to be.
    if (/^(if|case|for|while)$/.test(opening)) blocks.push(!statement.includes('$VLLM_VERSION'));
    else if (/^(fi|esac|done)$/.test(opening)) blocks.pop();
    const followsTest = statement.startsWith('&&') && /(^|\s)(\[|test\s)/.test(statements[at - 1] ?? '');
    const mayNotRun = blocks.includes(true) || followsTest || statement.startsWith('||');
    for (const word of commands.flat()) {
      const [, name, appends, value = ''] = ASSIGNMENT.exec(word) ?? [];
      if (!name) continue;
      const earlier = variables.get(name);
      const sure = appends ? `${earlier ?? ''} ${value}` : value;
      // The name that is left in it marks the value as uncertain.
      const known = mayNotRun && sure !== earlier ? `${earlier ?? ''} $${name}` : sure;
      variables.set(name, known.trim().slice(0, MAX_SCRIPT_CHARACTERS));
    }
    return commands;
  });
}
