import { createLogUpdate } from 'log-update';
import { formatSeconds } from '../../platform/duration.ts';
import { countOf } from '../../platform/wording.ts';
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

const BAR_CELLS = 20;
const PLAIN_REPORTS = 10;
const MAX_SILENCE_MS = 60_000;

/** A bar with the time left on a terminal. Elsewhere, a plain line for each tenth of a stage, or each minute. */
export class SweepProgress {
  private readonly display: ProgressDisplay;
  private readonly line: ProgressLine;
  private stage = { name: '', laterTrials: 0, total: 0, done: 0 };
  /** Only what ran here tells the pace: a reused run takes no time. */
  private ranCount = 0;
  private startMs: number | undefined;
  private shownMs = 0;

  constructor(
    private readonly output: Output,
    private readonly nowMs: () => number,
  ) {
    this.display = new ProgressDisplay(output, nowMs);
    this.line = this.display.line('tune');
  }

  say(text: string): void {
    this.display.above(() => this.output.write(`${printable(text)}\n`));
  }

  begin(stage: { readonly name: string; readonly laterTrials: number }, total: number, done: number): void {
    this.stage = { ...stage, total, done };
    this.startMs ??= this.nowMs();
    this.show();
  }

  advance(): void {
    this.ranCount++;
    const done = ++this.stage.done;
    const tenthOf = (count: number) => Math.floor((PLAIN_REPORTS * count) / this.stage.total);
    const isDue = tenthOf(done) > tenthOf(done - 1) || this.nowMs() - this.shownMs >= MAX_SILENCE_MS;
    if (this.output.screen || isDue) this.show();
  }

  end(): void {
    this.line.end();
  }

  private show(): void {
    const { name, laterTrials, total, done } = this.stage;
    this.shownMs = this.nowMs();
    const leftMs = ((this.shownMs - (this.startMs ?? 0)) / this.ranCount) * (total - done + laterTrials);
    const left = this.ranCount > 0 && leftMs > 0 ? `, about ${formatSeconds(Math.ceil(leftMs / 1000))} left` : '';
    const bar = this.output.screen
      ? `${'█'.repeat(Math.floor((BAR_CELLS * done) / total)).padEnd(BAR_CELLS, '░')} `
      : '';
    this.line.phase(`${bar}${name}, ${done} of ${countOf(total, 'run')}${left}`);
  }
}
