import type { PodFaults } from '../../mocks/pod.ts';
import type { Clock } from '../../platform/clock.ts';
import type { Cluster } from '../../platform/cluster.ts';
import type { BackendPlan, Scenario } from '../scenario/scenario.ts';
import type { Fleet } from './fleet.ts';
import type { Outage } from './outage.ts';

/** What events act on, in either environment. Names and namespaces are the scenario's own. */
export interface Stage {
  readonly scenario: Scenario;
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly fleet: Fleet;
  readonly prometheus: Outage;
  readonly analyzer: Outage;
}

/** A place for one pod of a backend. Pods come and go, and each takes the name of its place. */
export interface PodPlace {
  readonly name: string;
  readonly backend: BackendPlan;
  readonly index: number;
}

/** How an environment runs pods. */
export interface PodHost {
  create(places: readonly PodPlace[], reuseAddress: boolean): void | Promise<void>;
  /** They leave their Service at once, and get a grace period to finish their requests. */
  remove(places: readonly PodPlace[]): void | Promise<void>;
  setUp(places: readonly PodPlace[], isUp: boolean): void | Promise<void>;
  setFaults(place: PodPlace, faults: PodFaults): void | Promise<void>;
}
