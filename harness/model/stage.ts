import type { Clock } from '../../platform/clock.ts';
import type { Cluster } from '../../platform/cluster.ts';
import type { Fleet, Undo } from './fleet.ts';
import type { Scenario } from './scenario.ts';

/** What events act on, in either environment. Names and namespaces are the scenario's own. */
export interface Stage {
  readonly scenario: Scenario;
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly fleet: Fleet;
  readonly prometheus: Outage;
  readonly analyzer: Outage;
  readonly overlaps: Overlaps;
}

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

/** Lets events that set the same thing end in any order: the latest one still in force holds, and with none the original. */
export class Overlaps {
  private readonly layers = new Map<string, { restore: Undo }[]>();
  private readonly holds = new Map<string, { causes: number; restores: Undo[] }>();

  /** `restore` puts back what `subject` was just before this change. Returns what ends the change. */
  add(subject: string, restore: Undo): Undo {
    const layers = this.layers.get(subject) ?? [];
    this.layers.set(subject, layers);
    const layer = { restore };
    layers.push(layer);
    return () => {
      const index = layers.indexOf(layer);
      layers.splice(index, 1);
      const above = layers[index];
      if (!above) return layer.restore();
      above.restore = layer.restore;
    };
  }

  /** For changes that add up: nothing is restored until the last of them has ended. */
  hold(subject: string, restore: Undo): Undo {
    const hold = this.holds.get(subject) ?? { causes: 0, restores: [] };
    this.holds.set(subject, hold);
    hold.causes++;
    hold.restores.push(restore);
    return () => (--hold.causes === 0 ? undoAll(hold.restores.splice(0))() : undefined);
  }
}

export function undoAll(undos: readonly Undo[]): Undo {
  return async () => {
    for (const undo of undos) await undo();
  };
}
