import { stripVTControlCharacters } from 'node:util';

const MAX_PROMPT = 300;
const [NEWLINE, RETURN] = [10, 13];
const FRAMES = [
  /^(?:```|~~~|---|\.\.\.\s*$|#|%YAML)/,
  // A command, with or without a prompt before it.
  /(?:^|[$%#>❯➜] ?|\) )(?:sudo )?(?:kubectl|oc|k|curl|cat) /,
  /^(?:[$%>❯➜](?:\s|$)|PS [^>]*>)/,
  /^\S*\w@[\w.-]+.*[$%#>]\s*$/,
];

/** A Markdown fence, a shell prompt, a comment or a separator: what stands around data, and holds none. */
export function isFrame(line: string): boolean {
  const start = line.slice(0, MAX_PROMPT);
  return FRAMES.some((frame) => frame.test(start));
}

/** Undoes what Windows, a terminal or a web page does to text. Line numbers stay as they were. */
export function plainText(pasted: string): string {
  let text = pasted;
  if (text.includes('\r')) text = withUnixLineEnds(text);
  if (text.includes('\ufeff')) text = text.replaceAll('\ufeff', '');
  if (text.includes('\u00a0')) text = text.replaceAll('\u00a0', ' ');
  return text.includes('\x1b[') ? stripVTControlCharacters(text) : text;
}

/** In bytes, because `replace` takes seconds and hundreds of megabytes for millions of lines. */
function withUnixLineEnds(text: string): string {
  const bytes = Buffer.from(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte !== RETURN) bytes[length++] = byte;
    // A terminal's log may have two returns before each line break.
    else if (bytes[bytes[at + 1] === RETURN ? at + 2 : at + 1] !== NEWLINE) bytes[length++] = NEWLINE;
  }
  return bytes.toString('utf8', 0, length);
}
