/** The timing of a run of steps over one batch, in which each step takes `growthMs` longer than the last. */
export class StepRun {
  startMs = 0;
  firstStepMs = 0;
  growthMs = 0;
  /** 0 while the engine has nothing to run. */
  steps = 0;
  endMs = Infinity;

  begin(startMs: number, firstStepMs: number, growthMs: number, steps: number): void {
    this.startMs = startMs;
    this.firstStepMs = firstStepMs;
    this.growthMs = growthMs;
    this.endAfter(steps);
  }

  endAfter(steps: number): void {
    this.steps = steps;
    this.endMs = this.startMs + this.elapsedMs(steps);
  }

  idleUntil(endMs: number): void {
    this.steps = 0;
    this.endMs = endMs;
  }

  /** When the step after the first `steps` begins. */
  startAfter(steps: number): number {
    return this.startMs + this.elapsedMs(steps);
  }

  /** How long the first `steps` steps take. */
  elapsedMs(steps: number): number {
    return steps * (this.firstStepMs + (this.growthMs * (steps - 1)) / 2);
  }

  /** The steps over by `nowMs`, a time before the run's end. */
  stepsDoneBy(nowMs: number): number {
    if (this.steps <= 1) return 0;
    // The root of elapsedMs, in the form that survives a growth of 0.
    const sinceMs = nowMs - this.startMs;
    const linearMs = this.firstStepMs - this.growthMs / 2;
    const root = (2 * sinceMs) / (linearMs + Math.sqrt(linearMs * linearMs + 2 * this.growthMs * sinceMs));
    // Rounding may put the root a step out either way.
    let done = Math.min(Math.floor(root) + 1, this.steps - 1) | 0;
    while (done > 0 && this.startMs + this.elapsedMs(done) > nowMs) done--;
    return done;
  }
}
