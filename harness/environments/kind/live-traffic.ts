import type { Policy } from '../../../mocks/ingress/settings.ts';
import type { Cancel, Clock } from '../../../platform/clock.ts';
import { timeoutOfRule } from '../../../platform/routes.ts';
import { type Client, pinnedRequests } from '../../behaviour/load/client.ts';
import { Traffic } from '../../behaviour/load/traffic.ts';
import { LatencyHistogram } from '../../model/latency-histogram.ts';
import type { Recording } from '../../model/recording.ts';
import { HttpChannel } from './http-channel.ts';
import type { KindIngress } from './kind-ingress.ts';
import type { KindPods } from './kind-pods.ts';
import type { Endpoint, Site } from './site.ts';

/** Bounds the work between two turns of the event loop, so that answers are still read under a backlog. */
const STEPS_A_TURN = 200;

interface Surroundings {
  readonly site: Site;
  readonly ingress: KindIngress;
  readonly pods: KindPods;
  readonly policy: Policy;
  readonly seed: number;
  /** Follows the events of each moment. */
  readonly afterEvents: Clock;
}

/** Drives a scenario's load by the real clock. */
export class LiveTraffic {
  /** How late each request left. */
  readonly lateness = new LatencyHistogram();
  private readonly traffic: Traffic;
  private cancel: Cancel = () => {};
  private wakesAtMs = Infinity;

  constructor(
    recording: Recording,
    private readonly clock: Clock,
    private readonly surroundings: Surroundings,
  ) {
    const { site, policy, seed } = surroundings;
    const connect = (client: Client) =>
      new HttpChannel(client, {
        next: this.destinationsOf(client),
        agentFor: (endpoint) => site.agentFor(endpoint),
        pinnedRequests: pinnedRequests(client.load, policy),
        timeoutMs: () => this.timeoutOf(client),
        nowMs: () => clock.nowMs(),
        ended: () => this.schedule(),
      });
    this.traffic = new Traffic(recording, seed, connect);
    this.traffic.followRoutes(surroundings.afterEvents);
    this.schedule();
  }

  get openRequests(): number {
    return this.traffic.openRequests;
  }

  close(): void {
    this.cancel();
    this.traffic.close(this.clock.nowMs());
  }

  private schedule(): void {
    if (this.traffic.nextMs >= this.wakesAtMs) return;
    this.cancel();
    this.wakesAtMs = this.traffic.nextMs;
    this.cancel = this.clock.at(this.wakesAtMs, () => {
      for (let steps = 0; steps < STEPS_A_TURN && this.traffic.nextMs <= this.clock.nowMs(); steps++) {
        this.lateness.add(this.clock.nowMs() - this.traffic.nextMs);
        this.traffic.step();
      }
      this.wakesAtMs = Infinity;
      this.schedule();
    });
  }

  /** The client hangs up at the route's time-out, which a pod cannot tell from the ingress doing so. */
  private timeoutOf({ target }: Client): number | undefined {
    if (!('route' in target)) return undefined;
    const { watched, names } = this.surroundings.site;
    const { kind, namespace, name } = names.realRoute(target.route);
    const route = watched.get(kind, namespace, name);
    return route && timeoutOfRule(route, target.rule);
  }

  private destinationsOf(client: Client): () => Endpoint | undefined {
    const { ingress, pods } = this.surroundings;
    const { target } = client;
    if ('pod' in target) return () => pods.byName.get(target.pod);
    if (!('backend' in target)) return () => ingress.endpointFor(client.target);
    let turn = 0;
    return () => {
      const ready = [...pods.byName.values()].filter(
        ({ place, isReady }) => isReady && place.backend.names.includes(target.backend),
      );
      return ready[turn++ % ready.length];
    };
  }
}
