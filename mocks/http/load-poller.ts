import { Agent, get } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { valueAt } from '../../platform/json.ts';
import { type PodLoad, READING_PERIOD_MS, type ReadLoad } from '../ingress/endpoint-picker.ts';
import { processClock } from './process-clock.ts';
import { CONTROL } from './protocol.ts';

const TIMEOUT_MS = 1000;
/** A member that no picker has asked about for this long has probably gone. */
const FORGET_MS = 60_000;

/** Keeps asking each pod that a picker asks about for its load. */
export class LoadPoller {
  private readonly agent = new Agent({ keepAlive: true });
  private readonly pods = new Map<string, { load: PodLoad | undefined; wantedAtMs: number }>();

  constructor(private readonly port: number) {}

  readonly read: ReadLoad = ({ address }, nowMs) => {
    const known = this.pods.get(address);
    this.pods.set(address, { load: known?.load, wantedAtMs: nowMs });
    if (!known) void this.follow(address);
    return known?.load;
  };

  close(): void {
    this.pods.clear();
    this.agent.destroy();
  }

  private async follow(host: string): Promise<void> {
    const { agent, port, pods } = this;
    while (processClock.nowMs() - (pods.get(host)?.wantedAtMs ?? -Infinity) < FORGET_MS) {
      const load = await new Promise((resolve, reject) => {
        const signal = AbortSignal.timeout(TIMEOUT_MS);
        get({ host, port, agent, signal, path: CONTROL.load }, (answer) => resolve(json(answer))).on('error', reject);
      }).catch(() => null);
      const pod = pods.get(host);
      if (pod) pod.load = valueAt(load, 'waiting') === undefined ? undefined : (load as PodLoad);
      await sleep(READING_PERIOD_MS);
    }
    pods.delete(host);
  }
}
