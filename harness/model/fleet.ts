import type { PodFaults } from '../../mocks/pod.ts';
import type { Clock } from '../../platform/clock.ts';
import type { Probe } from './container.ts';
import { waitsForModel } from './container.ts';
import { type Controller, controllerOf, type PodControl, PodNumbers } from './controllers.ts';
import { Pod, type PodSurroundings, shutdownOf } from './kubelet.ts';
import { AddressBook } from './pods.ts';
import type { PodChange, PodState, Recording } from './recording.ts';
import type { BackendPlan, Subject, Supply } from './scenario.ts';

export type Undo = () => void | Promise<void>;

/** How an environment runs pods. Each call resolves once they are as the `Pod` says. */
export interface PodHost {
  create(pods: readonly Pod[]): void | Promise<void>;
  update(pods: readonly Pod[]): void | Promise<void>;
  /** Whether a deleted pod still has requests to finish. */
  isBusy(pod: Pod): boolean;
}

/** Runs the controllers, the scheduler and the kubelet until they rest, and has the environment follow. */
export class Fleet {
  /** The latest of each name to have been started. */
  private readonly pods = new Map<string, Pod>();
  private readonly controllers: ReadonlyMap<string, Controller>;
  private readonly scheduler: Scheduler;
  private readonly addresses: AddressBook;
  private readonly changed = new Set<Pod>();
  private readonly recorded = new WeakMap<Pod, PodChange>();
  private hasStarted = false;

  /** An environment may run behind `clock`. What is recorded has the time of `nowMs`. */
  constructor(
    private readonly host: PodHost,
    private readonly recording: Recording,
    private readonly clock: Clock,
    private readonly nowMs = () => clock.nowMs(),
  ) {
    const { scenario } = recording;
    this.scheduler = new Scheduler(scenario.supplies);
    this.addresses = new AddressBook(scenario.backends);
    const surroundings: PodSurroundings = {
      clock,
      scenario,
      changed: (pod) => this.mark(pod),
      isBusy: (pod) => this.recorded.has(pod) && host.isBusy(pod),
      killed: (pod, probe) => this.reportKill(pod, probe),
    };
    const control: PodControl = {
      create: (place, reusesAddress) => this.mark(new Pod(place, reusesAddress, surroundings)),
      settle: (controller) => this.settle(controller),
    };
    const numbers = new Map(scenario.backends.map(({ name }) => [name, new PodNumbers()]));
    this.controllers = new Map(
      scenario.backends.map((plan) => [plan.id, controllerOf(plan, control, numbers.get(plan.name) as PodNumbers)]),
    );
  }

  async start(): Promise<void> {
    for (const controller of this.controllers.values()) controller.start();
    await this.settle();
    this.hasStarted = true;
  }

  controllerOf({ id }: BackendPlan): Controller {
    return this.controllers.get(id) as Controller;
  }

  /** Deletes the pods. Where that `lasts`, others take their places only once it is undone. */
  replace(target: Subject, reuseAddress: boolean, lasts: boolean): Promise<Undo> {
    return this.actOn(target, (pod) => {
      Object.assign(pod, { isHeld: lasts, keepsName: !lasts, leavesAddress: reuseAddress });
      pod.delete();
      return () => {
        pod.isHeld = false;
        this.mark(pod);
      };
    });
  }

  applyFault(target: Subject, fault: Partial<PodFaults>): Promise<Undo> {
    return this.actOn(target, (pod) => pod.suffer(fault));
  }

  /** `act` returns what undoes it. */
  async actOn({ pod, backend }: Subject, act: (pod: Pod) => () => void): Promise<Undo> {
    const named = pod === undefined ? [...this.pods.values()] : [this.pods.get(pod) ?? []].flat();
    const pods = named.filter(
      ({ place, isDeleted }) => !isDeleted && (!backend || place.backend.names.includes(backend)),
    );
    if (pods.length === 0) this.warnOfNoEffect(`${pod ?? backend ?? 'the scenario'} had no pod then`);
    const undos = pods.map(act);
    await this.settle();
    return () => {
      for (const undo of undos) undo();
      return this.settle();
    };
  }

  warnOfNoEffect(why: string): void {
    this.warn('no-target', `an event did nothing, since ${why}`);
  }

  /** The changes of one instant reach the environment together. */
  private mark(pod: Pod): Pod {
    if (this.changed.size === 0) this.clock.at(this.clock.nowMs(), () => this.endInstant());
    this.changed.add(pod);
    return pod;
  }

  private async settle(controller?: Controller): Promise<void> {
    controller?.step();
    while (this.changed.size > 0) {
      const placed = this.scheduler.place(this.changed);
      for (const pod of placed) pod.start(this.addresses.assign(pod.place, pod.reusesAddress), !this.hasStarted);
      const changed = [...this.changed];
      this.changed.clear();
      await this.publish(changed, placed);
      for (const each of new Set(changed.map(({ place }) => this.controllerOf(place.backend)))) each.step();
    }
  }

  private async endInstant(): Promise<void> {
    await this.settle();
    const podsOf = (backend: BackendPlan) => this.controllerOf(backend).pods;
    for (const { message, subject } of this.scheduler.newShortages(podsOf)) this.warn('cannot-start', message, subject);
  }

  /** A pod counts as unready from before the environment is told, and as ready only once it has followed. */
  private async publish(changed: readonly Pod[], placed: readonly Pod[]): Promise<void> {
    const known = changed.filter((pod) => this.recorded.has(pod));
    for (const pod of placed) this.pods.set(pod.place.name, pod);
    const stateOf = ({ isDeleted, keepsName, phase }: Pod) =>
      isDeleted && (!keepsName || phase === 'ended') ? 'gone' : 'unready';
    for (const pod of [...known.filter(({ isReady }) => !isReady), ...placed]) this.record(pod, stateOf(pod));
    if (known.length > 0) await this.host.update(known);
    if (placed.length > 0) await this.host.create(placed);
    for (const pod of [...known, ...placed].filter(({ isReady }) => isReady)) this.record(pod, 'ready');
    for (const { place } of known.filter(({ isDeleted }) => isDeleted)) this.noteReleasedGrace(place.backend);
    for (const pod of this.hasStarted ? placed : []) this.warnOfUnknownStart(pod.place.backend);
  }

  private record(pod: Pod, state: PodState): void {
    const { name, backend } = pod.place;
    const { joinsMs } = this.recording;
    const [before, hasLostMetrics] = [this.recorded.get(pod), pod.faults.metricsLost];
    if (this.pods.get(name) !== pod || (before?.state === state && before.hasLostMetrics === hasLostMetrics)) return;
    const atMs = Math.round(this.nowMs());
    if (state === 'ready' && before?.state !== state && joinsMs.at(-1) !== atMs) joinsMs.push(atMs);
    const change = { atMs, pod: name, backend, gpus: backend.gpusPerPod / backend.podsPerGpu, state, hasLostMetrics };
    this.recording.addPodChange(change);
    this.recorded.set(pod, change);
  }

  /** That a probe kills a server while it loads is known before the run. */
  private reportKill({ place: { name }, isUp }: Pod, { kind }: Probe): void {
    if (isUp)
      this.recording.inform('pod-restarted', `${name} failed its ${kind}Probe, and was restarted`, this.nowMs());
  }

  private warnOfUnknownStart({ life, keys, serves, name, startupMs }: BackendPlan): void {
    if (!life || serves || startupMs > 0 || 'startupTime' in keys) return;
    if (waitsForModel(life)) return;
    const message = `no probe of ${life.owner} waits for its model to load, so a new pod refuses requests until it has`;
    this.warn('no-readiness-probe', `${message}; to see that, give ${name} a startupTime under backends`);
  }

  private noteReleasedGrace(backend: BackendPlan): void {
    const { scenario, notices } = this.recording;
    if (shutdownOf(backend, scenario).drainMs === shutdownOf(backend, { ...scenario, defaults: {} }).drainMs) return;
    const message = `version 1 lets a deleted pod of ${backend.name} serve on, where its server would cut its requests`;
    notices.add({ level: 'info', source: 'scenario', code: 'version-1-defaults', message });
  }

  private warn(code: string, message: string, subject?: string): void {
    this.recording.warn('scenario', code, message, this.nowMs(), subject);
  }
}

/** Sums of shares of a GPU, or of cores, are not exact. */
const ROUNDING = 1 + 1e-9;

function needOf({ resource, namespace }: Supply, { place: { backend } }: Pod): number {
  return backend.namespace === (namespace ?? backend.namespace) ? (backend.needs[resource] ?? 0) : 0;
}

/** Lets a pod start once there is enough of all that it needs, which it then holds until it has ended. */
export class Scheduler {
  private readonly waiting = new Set<Pod>();
  private readonly holders = new Set<Pod>();
  private readonly used = new Map<Supply, number>();
  private readonly reported = new Set<string>();

  constructor(private readonly supplies: readonly Supply[]) {}

  /** The pods that can start after these changes, oldest first. */
  place(changed: Iterable<Pod>): Pod[] {
    for (const pod of changed) {
      if (pod.phase === 'pending') this.waiting.add(pod);
      else this.waiting.delete(pod);
      if (pod.phase === 'ended' && this.holders.delete(pod)) this.charge(pod, -1);
    }
    const placed: Pod[] = [];
    for (const pod of this.waiting) {
      if (this.lackOf(pod)) continue;
      this.waiting.delete(pod);
      this.holders.add(pod);
      this.charge(pod, 1);
      placed.push(pod);
    }
    return placed;
  }

  /** Each is given once. To wait for a pod that is terminating, or for a rollout that can still move, is no shortage. */
  newShortages(podsOf: (backend: BackendPlan) => readonly Pod[]) {
    const firsts = new Map([...this.waiting].reverse().map((pod) => [pod.place.backend.id, pod]));
    return [...firsts].flatMap(([id, pod]) => {
      const supply = this.lackOf(pod) as Supply;
      const key = `${id} ${supply.subject}`;
      const willMakeRoom = ({ isDeleted, isAvailable, place }: Pod) =>
        isDeleted || (!isAvailable && podsOf(place.backend).some((other) => other.place.backend !== place.backend));
      if (this.reported.has(key)) return [];
      if ([...this.holders].some((holder) => needOf(supply, holder) > 0 && willMakeRoom(holder))) return [];
      this.reported.add(key);
      return { message: `${pod.place.name} cannot start, since ${supply.description}`, subject: supply.subject };
    });
  }

  private lackOf(pod: Pod): Supply | undefined {
    return this.supplies.find((supply) => {
      const need = needOf(supply, pod);
      return need > 0 && (this.used.get(supply) ?? 0) + need > supply.amount * ROUNDING;
    });
  }

  private charge(pod: Pod, sign: 1 | -1): void {
    for (const supply of this.supplies)
      this.used.set(supply, (this.used.get(supply) ?? 0) + sign * needOf(supply, pod));
  }
}
