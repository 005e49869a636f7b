import { createLogUpdate } from 'log-update';
import { printable } from './printable.ts';

export interface Output {
  write(text: string): unknown;
  /** Whether a person is watching who wants colour. */
  readonly color?: boolean;
  /** Present on a terminal that can redraw lines. */
  readonly screen?: { readonly rows: number; readonly columns?: number };
}

/** One subject's place in the display. It shows from a `phase` until `end`. */
export interface ProgressLine {
  phase(text: string): void;
  end(): void;
}

/** What each subject is doing: redrawn in place on a terminal, and a line for each change elsewhere. */
export class ProgressDisplay {
  private readonly active = new Map<ProgressLine, { text: string; sinceMs: number }>();
  private readonly startMs: number;
  private readonly frame: ReturnType<typeof createLogUpdate> | undefined;

  constructor(
    private readonly output: Output,
    private readonly nowMs: () => number,
  ) {
    this.startMs = nowMs();
    // The library needs no more of a stream than this.
    const stream = {
      write: (text: string) => output.write(text),
      get rows() {
        return output.screen?.rows;
      },
      get columns() {
        return output.screen?.columns;
      },
    };
    this.frame = output.screen && createLogUpdate(stream as NodeJS.WriteStream, { showCursor: true });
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
    this.frame?.clear();
    write();
    this.redraw();
  }

  redraw(): void {
    const rows = [...this.active.values()].map(
      ({ text, sinceMs }) => `${`${Math.floor(this.secondsSince(sinceMs))}s`.padStart(5)}  ${text}`,
    );
    if (rows.length > 0) this.frame?.(rows.join('\n'));
    else this.frame?.clear();
  }

  private secondsSince(timeMs: number): number {
    return (this.nowMs() - timeMs) / 1000;
  }
}
