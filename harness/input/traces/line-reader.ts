import { InputError } from '../../../platform/problems.ts';
import { TextFile, tooLarge } from '../../../platform/text-file.ts';

export const MAX_LINE_CHARACTERS = 1_000_000;

/** The lines of a text file, whichever of LF, CRLF and CR ends them. */
export class LineReader {
  /** Of the line last given, from 1. */
  lineNumber = 0;
  private readonly file: TextFile;
  private text = '';
  private start = 0;
  private nextLineFeed = -1;
  private nextReturn = -1;
  private followsReturn = false;

  constructor(
    readonly path: string,
    maxBytes = Infinity,
  ) {
    // Only ASCII cells are read, so a title or a remark may be in any encoding.
    this.file = new TextFile(path, 'replace');
    if (this.file.sizeBytes <= maxBytes) return;
    this.file.close();
    throw tooLarge(path, maxBytes);
  }

  next(): string | undefined {
    let line = '';
    while (this.start < this.text.length || this.refill()) {
      const { text, start } = this;
      if (this.followsReturn && text[start] === '\n') {
        this.followsReturn = false;
        this.start++;
        continue;
      }
      if (this.nextLineFeed < start) this.nextLineFeed = this.find('\n');
      if (this.nextReturn < start) this.nextReturn = this.find('\r');
      const end = Math.min(this.nextLineFeed, this.nextReturn);
      line += text.slice(start, end);
      this.start = end + 1;
      this.followsReturn = end < this.nextLineFeed;
      if (end < text.length) {
        this.lineNumber++;
        return line;
      }
      if (line.length > MAX_LINE_CHARACTERS) {
        const message = 'is over a million characters long; each row needs a line of its own';
        throw new InputError([{ file: this.path, line: this.lineNumber + 1, message }]);
      }
    }
    if (line === '') return undefined;
    this.lineNumber++;
    return line;
  }

  close(): void {
    this.file.close();
    this.text = '';
  }

  private find(character: string): number {
    const index = this.text.indexOf(character, this.start);
    return index < 0 ? this.text.length : index;
  }

  private refill(): boolean {
    let piece = this.file.read();
    while (piece === '') piece = this.file.read();
    this.text = piece ?? '';
    this.start = 0;
    this.nextLineFeed = -1;
    this.nextReturn = -1;
    return piece !== undefined;
  }
}
