import { printable } from './printable.ts';

export interface Output {
  write(text: string): unknown;
  /** Whether a person is watching who wants colour. */
  readonly color?: boolean;
  /** Present on a terminal that can redraw lines. */
  readonly screen?: { readonly rows: number };
}

/** One subject's place in the display. It shows from a `phase` until `end`. */
export interface ProgressLine {
  phase(text: string): void;
  end(): void;
}

// With wrapping off, the terminal cuts a long line, so each takes one row whatever its characters' widths.
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
const eraseRowsAbove = (count: number) => `\r\x1b[${count}A\x1b[J`;

/** What each subject is doing: redrawn in place on a terminal, and a line for each change elsewhere. */
export class ProgressDisplay {
  private readonly active = new Map<ProgressLine, { text: string; sinceMs: number }>();
  private readonly startMs: number;
  private rowsDrawn = 0;

  constructor(
    private readonly output: Output,
    private readonly nowMs: () => number,
  ) {
    this.startMs = nowMs();
  }

  line(subject: string): ProgressLine {
    const line: ProgressLine = {
      phase: (phase) => {
        const text = printable(`${subject}: ${phase}`);
        if (this.active.get(line)?.text === text) return;
        this.active.set(line, { text, sinceMs: this.nowMs() });
        if (!this.output.screen) this.output.write(`[${this.secondsSince(this.startMs).toFixed(1)}s] ${text}\n`);
        this.redraw();
      },
      end: () => {
        this.active.delete(line);
        this.redraw();
      },
    };
    return line;
  }

  /** Makes way for other text on the same terminal. */
  above(write: () => void): void {
    this.erase();
    write();
    this.redraw();
  }

  redraw(): void {
    const { screen } = this.output;
    if (!screen) return;
    this.erase();
    // Rows that scrolled off the top could not be erased.
    const rows = [...this.active.values()]
      .slice(0, Math.max(1, screen.rows - 1))
      .map(({ text, sinceMs }) => `${`${Math.floor(this.secondsSince(sinceMs))}s`.padStart(5)}  ${text}\n`);
    if (rows.length > 0) this.output.write(`${WRAP_OFF}${rows.join('')}${WRAP_ON}`);
    this.rowsDrawn = rows.length;
  }

  private erase(): void {
    if (this.rowsDrawn > 0) this.output.write(eraseRowsAbove(this.rowsDrawn));
    this.rowsDrawn = 0;
  }

  private secondsSince(timeMs: number): number {
    return (this.nowMs() - timeMs) / 1000;
  }
}
