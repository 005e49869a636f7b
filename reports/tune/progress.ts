import { formatSeconds } from '../../platform/duration.ts';
import { countOf } from '../../platform/wording.ts';
import { printable } from '../text/printable.ts';
import { type Output, ProgressDisplay, type ProgressLine } from '../text/progress.ts';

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
