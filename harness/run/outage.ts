import type { Undo } from '../events/event.ts';

/** Keeps something down for as long as any of several overlapping events wants it so. */
export class Outage {
  private causes = 0;

  constructor(private readonly setUp: (isUp: boolean) => void | Promise<void>) {}

  async begin(): Promise<Undo> {
    if (this.causes++ === 0) await this.setUp(false);
    return async () => {
      if (--this.causes === 0) await this.setUp(true);
    };
  }
}
