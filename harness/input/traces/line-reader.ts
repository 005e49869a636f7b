import { refusal } from '../../../platform/problems.ts';
import { TextFile, tooLarge } from '../../../platform/text-file.ts';

export const MAX_LINE_CHARACTERS = 1_000_000;
const LONG_LINE_CHARACTERS = 10_000;

/** The lines of a text file, whichever of LF, CRLF and CR ends them. A simulation cannot await Node's readline. */
export class LineReader {
  /** Of the line that `next` last gave, from 1. Whoever takes many lines at once counts them here. */
  lineNumber = 0;
  maxLineCharacters = MAX_LINE_CHARACTERS;
  private readonly file: TextFile;
  private wholeLines = '';
  private partLine = '';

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

  /** The start of the file, before any line has been taken. */
  opening(): string {
    this.partLine ||= this.file.read() ?? '';
    return this.partLine;
  }

  next(): string | undefined {
    const text = this.nextMany();
    if (text === '') return undefined;
    const end = text.indexOf('\n');
    this.wholeLines = text.slice(end + 1);
    this.lineNumber++;
    return text.slice(0, end);
  }

  /** As many lines as are at hand, each ending in LF. Empty at the end of the file. */
  nextMany(): string {
    while (this.wholeLines === '') {
      if (this.partLine.length > this.maxLineCharacters) {
        const millions = this.maxLineCharacters / 1e6;
        const message = `is over ${millions > 1 ? millions : 'a'} million characters long; each row needs a line of its own`;
        throw refusal({ file: this.path, line: this.lineNumber + 1 }, message);
      }
      const piece = this.file.read();
      if (piece === undefined && this.partLine === '') break;
      // Searching all of a long line again for each piece would take quadratic time.
      if (piece !== undefined && this.partLine.length > LONG_LINE_CHARACTERS && !/[\r\n]/.test(piece)) {
        this.partLine += piece;
        continue;
      }
      // A CR at the very end may be half of a CRLF. Files that were joined leave byte order marks inside.
      const text = (this.partLine + (piece ?? '\n')).replace(/\r(?:\n|(?!$))/g, '\n').replaceAll('\ufeff', '');
      this.wholeLines = text.slice(0, text.lastIndexOf('\n') + 1);
      this.partLine = text.slice(this.wholeLines.length);
    }
    const { wholeLines } = this;
    this.wholeLines = '';
    return wholeLines;
  }

  close(): void {
    this.file.close();
  }
}
