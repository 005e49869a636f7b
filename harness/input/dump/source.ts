import type { InputError } from '../../../platform/problems.ts';
import { refusal } from '../../../platform/problems.ts';
import type { DumpPlace } from '../cluster/versions.ts';

/** A value of JSON, YAML or `kubectl describe`, with where it stood. */
export interface Parsed {
  readonly value: unknown;
  readonly start: number;
  readonly end: number;
  /** Where the items of a list begin, as far as that is known. */
  readonly offsets?: ReadonlyMap<unknown, number>;
}

/** A message never quotes the dump, since any part of it may be a secret. */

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
