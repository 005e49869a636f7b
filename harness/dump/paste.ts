import { stripVTControlCharacters } from 'node:util';

const LONGEST_PROMPT = 300;
const FRAMES = [
  /^(?:```|~~~|---|\.\.\.\s*$|#|%YAML)/,
  // A command, with or without a prompt before it.
  /(?:^|[$%#>❯➜] ?|\) )(?:sudo )?(?:kubectl|oc|k|curl|cat) /,
  /^(?:[$%>❯➜](?:\s|$)|PS [^>]*>)/,
  /^\S*\w@[\w.-]+.*[$%#>]\s*$/,
];

/** A Markdown fence, a shell prompt, a comment or a separator: what stands around data, and holds none. */
export function isFrame(line: string): boolean {
  const start = line.slice(0, LONGEST_PROMPT);
  return FRAMES.some((frame) => frame.test(start));
}

/** Undoes what Windows, a terminal or a web page does to text. Line numbers stay as they were. */
export function plainText(pasted: string): string {
  let text = pasted;
  if (text.includes('\r')) text = text.replace(/\r(?:\r?\n)?/g, '\n');
  if (text.includes('\ufeff')) text = text.replaceAll('\ufeff', '');
  if (text.includes('\u00a0')) text = text.replaceAll('\u00a0', ' ');
  return text.includes('\x1b[') ? stripVTControlCharacters(text) : text;
}
