import { stripVTControlCharacters } from 'node:util';
import { type InputError, refusal } from '../../../platform/problems.ts';
import type { DumpPlace } from '../cluster/versions.ts';

export const MIB = 1024 * 1024;

/** They keep a dump within what Node's default heap holds. */
export const DUMP_LIMITS = {
  /** Of all files together, once unpacked. */
  bytes: 256 * MIB,
  /** Of one YAML document with aliases or braces, which pack more values into a byte. */
  denseYamlBytes: 32 * MIB,
  /** In one document. */
  values: 15_000_000,
  depth: 100,
  /** How many times its own size a YAML document may grow by aliases. */
  aliasGrowth: 10,
} as const;

export const TOO_DEEP = `is nested deeper than the limit of ${DUMP_LIMITS.depth} levels`;
export const TOO_MANY_VALUES = `has more than the limit of ${DUMP_LIMITS.values / 1e6} million values in one document`;

/** A value of JSON, YAML or `kubectl describe`, with where it stood. */
export interface Parsed {
  readonly value: unknown;
  readonly start: number;
  readonly end: number;
  /** Where the items of a list begin, as far as that is known. */
  readonly offsets?: ReadonlyMap<unknown, number>;
}

/** The text of one file, which turns offsets into lines. */
export class Source {
  private line = 1;
  private lineStart = 0;
  private lineEnd: number;

  constructor(
    readonly text: string,
    readonly file: string,
  ) {
    this.lineEnd = this.endOfLine(0);
  }

  /** It walks from the place last asked for, so it is quick for offsets in order. */
  placeAt(offset: number): Required<DumpPlace> {
    while (offset > this.lineEnd && this.lineEnd < this.text.length) {
      this.lineStart = this.lineEnd + 1;
      this.lineEnd = this.endOfLine(this.lineStart);
      this.line++;
    }
    while (offset < this.lineStart) {
      this.lineEnd = this.lineStart - 1;
      this.lineStart = this.startOfLine(this.lineEnd);
      this.line--;
    }
    return { file: this.file, line: this.line };
  }

  /** A message never quotes the dump, since any part of it may be a secret. */
  refuse(offset: number, message: string): InputError {
    return refusal(this.placeAt(offset), message);
  }

  startOfLine(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1;
  }

  endOfLine(offset: number): number {
    const end = this.text.indexOf('\n', offset);
    return end < 0 ? this.text.length : end;
  }

  /** For a sticky pattern, the match at the offset; for a global one, the first from there. */
  match(pattern: RegExp, offset: number): RegExpExecArray | null {
    pattern.lastIndex = offset;
    return pattern.exec(this.text);
  }
}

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
