import type { Clock } from '../../../platform/clock.ts';
import { sum } from '../../../platform/numbers.ts';
import { Ranking } from '../../../platform/ranking.ts';
import type { Recording } from '../../model/recording.ts';
import { startArrivals } from './arrivals.ts';
import { type Channel, Client } from './client.ts';

/** All of a scenario's load. Like a model server it holds no clock: it says when its next step is due. */
export class Traffic {
  private readonly clients: readonly Client[];
  private readonly agenda = new Ranking();

  constructor(recording: Recording, seed: number, connect: (client: Client) => Channel) {
    this.clients = recording.scenario.load.map((load, index) => {
      const reschedule = () => this.agenda.set(index, client.nextMs);
      const client: Client = new Client(load, startArrivals(load, seed, index), recording, connect, reschedule);
      this.agenda.add(client.nextMs);
      return client;
    });
  }

  /** `clock` must let the events of the same moment finish first, so that the new rule is there. */
  followRoutes(clock: Clock): void {
    for (const client of this.clients)
      for (const { atMs, target } of client.load.moves ?? []) clock.at(atMs, () => client.moveTo(target));
  }

  get nextMs(): number {
    return this.agenda.lowestKey;
  }

  get openRequests(): number {
    return sum(this.clients.map(({ open }) => open));
  }

  step(): void {
    (this.clients[this.agenda.first] as Client).step();
  }

  close(nowMs: number): void {
    for (const client of this.clients) client.close(nowMs);
  }
}
