import type { Pod } from './kubelet.ts';
import type { PodPlace } from './pods.ts';
import { amountsOf, DEFAULT_STRATEGY, rolledSizes, type Strategy, scaledSizes } from './rolling-update.ts';
import type { BackendPlan } from './scenario.ts';

/** What a controller needs of the fleet. */
export interface PodControl {
  create(place: PodPlace, reusesAddress: boolean): Pod;
  /** Has the controller take steps until it has none left to take. */
  settle(controller: Controller): Promise<void>;
}

/** The numbers in the names of pods. The workloads behind one Service share them. */
export class PodNumbers {
  /** Above every number that was ever given. */
  unused = 0;
  private readonly taken = new Set<number>();

  /** The lowest that are free, from `first` on. */
  take(first: number, count: number): number[] {
    const numbers: number[] = [];
    for (let number = first; numbers.length < count; number++) {
      if (!this.taken.has(number)) numbers.push(number);
      this.taken.add(number);
      this.unused = Math.max(this.unused, number + 1);
    }
    return numbers;
  }

  free(number: number): void {
    this.taken.delete(number);
  }
}

/** Which pods a workload should have: its replicas, and their templates while a rollout lasts. */
export abstract class Controller {
  replicas = 0;
  /** The latest. */
  template: BackendPlan;
  protected strategy: Strategy;

  constructor(
    backend: BackendPlan,
    private readonly control: PodControl,
    protected readonly numbers: PodNumbers,
  ) {
    this.template = backend;
    this.strategy = backend.strategy ?? DEFAULT_STRATEGY;
  }

  /** A deleted one is here only until another takes its place. */
  abstract get pods(): readonly Pod[];

  /** Makes the pods that a run begins with, all at once. */
  abstract start(): void;

  /** Does what the pods now allow. It is called again after any change to one. */
  abstract step(): void;

  scale(replicas: number): Promise<void> {
    this.replicas = replicas;
    return this.control.settle(this);
  }

  rollOut(template: BackendPlan, strategy: Strategy): Promise<void> {
    [this.template, this.strategy] = [template, strategy];
    return this.control.settle(this);
  }

  protected create(backend: BackendPlan, index: number, reusesAddress = false): Pod {
    return this.control.create({ name: `${backend.name}-${index}`, backend, index }, reusesAddress);
  }
}

export function controllerOf(backend: BackendPlan, control: PodControl, numbers: PodNumbers): Controller {
  return new (backend.strategy?.ordinals ? StatefulSet : Deployment)(backend, control, numbers);
}

interface ReplicaSet {
  readonly template: BackendPlan;
  pods: Pod[];
}

/** A ReplicaSet first gives up the pods that wait for a GPU, then the unready ones, and then those ready for least long. */
const keptFirst = (a: Pod, b: Pod) =>
  Number(a.phase === 'pending') - Number(b.phase === 'pending') ||
  Number(b.isReady) - Number(a.isReady) ||
  (a.readySinceMs ?? 0) - (b.readySinceMs ?? 0) ||
  a.place.index - b.place.index;

class Deployment extends Controller {
  /** The one that is being rolled out is last. */
  private sets: ReplicaSet[] = [{ template: this.template, pods: [] }];
  /** A template's pods are numbered from here, so that none takes the name of an earlier release's. */
  private readonly firstIndexes = new Map([[this.template, 0]]);
  private scaledTo = 0;
  private terminating: Pod[] = [];

  get pods(): Pod[] {
    return this.sets.flatMap(({ pods }) => pods);
  }

  start(): void {
    this.replicas = this.template.pods;
    this.step();
  }

  step(): void {
    const { replicas, strategy, template, scaledTo } = this;
    this.terminating = this.terminating.filter(({ phase }) => phase !== 'ended');
    for (const set of this.sets) set.pods = set.pods.map((pod) => this.replaced(pod));
    this.scaledTo = replicas;
    const sizes = this.sets.map(({ pods }) => pods.length);
    const isRecreating = strategy.recreates && this.sets.length > 1;
    if (replicas !== scaledTo && !isRecreating) this.resize(scaledSizes(sizes, scaledTo, replicas, strategy));
    if (strategy.isHeld) return;

    // A template that it has had before takes up the pods that are left of it, as `kubectl rollout undo` does.
    const newest = this.sets.find((set) => set.template === template);
    if (!this.firstIndexes.has(template)) this.firstIndexes.set(template, this.numbers.unused);
    // One emptied set is enough to show that there has been a rollout.
    const old = this.sets.filter((set) => set !== newest).filter(({ pods }, at) => at === 0 || pods.length > 0);
    this.sets = [...old, newest ?? { template, pods: [] }];
    if (strategy.recreates) {
      this.resize(old.map(() => 0));
      const isOld = ({ place, phase }: Pod) => place.backend !== template && phase !== 'ended';
      if (!this.terminating.some(isOld)) this.resize([...old.map(() => 0), replicas]);
    } else if (old.length > 0) {
      const counts = this.sets.map(({ pods }) => ({
        size: pods.length,
        ready: pods.filter(({ isAvailable }) => isAvailable).length,
      }));
      this.resize(rolledSizes(counts, replicas, strategy));
    }
  }

  private replaced(pod: Pod): Pod {
    if (!pod.isDeleted || pod.isHeld) return pod;
    this.terminating.push(pod);
    return this.create(pod.place.backend, pod.place.index, pod.leavesAddress);
  }

  private resize(sizes: readonly number[]): void {
    for (const [at, size] of sizes.entries()) {
      const { template, pods } = this.sets[at] as ReplicaSet;
      const firstIndex = this.firstIndexes.get(template) as number;
      for (const pod of size < pods.length ? pods.sort(keptFirst).splice(size) : []) {
        pod.delete();
        this.terminating.push(pod);
        this.numbers.free(pod.place.index);
      }
      pods.push(...this.numbers.take(firstIndex, size - pods.length).map((index) => this.create(template, index)));
    }
  }
}

/** Also a LeaderWorkerSet, which steers one. A pod keeps its name, so its successor must wait until it has ended. */
class StatefulSet extends Controller {
  /** By ordinal. */
  readonly pods: Pod[] = [];
  /** That of the last rollout to have reached every pod. Those below the partition are made from it. */
  private current = this.template;

  start(): void {
    this.replicas = this.template.pods;
    this.pods.push(...this.numbers.take(0, this.replicas).map((index) => this.create(this.template, index)));
  }

  step(): void {
    const { pods, template, replicas } = this;
    const { ordinals, isHeld, partition = 0 } = this.strategy;
    const isOrdered = ordinals === 'in order';
    const isDone = (pod: Pod | undefined) => pod?.place.backend === template && pod.isAvailable;
    if (pods.every(isDone)) this.current = template;
    const { surge, unavailable } = amountsOf(this.strategy, replicas);
    const left = this.current === template ? 0 : replicas - pods.slice(0, replicas).filter(isDone).length;
    // Extra pods go as soon as the rest of the rollout can do without them.
    const extra = Math.min(replicas, left > surge ? surge : Math.max(0, left - unavailable));
    const wanted = replicas + extra;

    while (pods.length > wanted && pods.at(-1)?.phase === 'ended') this.numbers.free((pods.pop() as Pod).place.index);
    for (let ordinal = 0; ordinal < wanted; ordinal++) {
      const before = pods[ordinal];
      if (!before || (before.phase === 'ended' && !before.isHeld)) {
        const index = before?.place.index ?? (this.numbers.take(0, 1)[0] as number);
        pods[ordinal] = this.create(ordinal < partition ? this.current : template, index, before?.leavesAddress);
      }
      if (isOrdered && !pods[ordinal]?.isAvailable) return;
    }
    const spare = pods.slice(wanted);
    for (const pod of isOrdered ? spare.slice(-1) : spare) pod.delete();
    if (!isHeld && !(isOrdered && spare.length > 0)) this.update(pods.slice(0, wanted), unavailable + extra);
  }

  /** From the highest ordinal down, with at most `allowed` pods under way. */
  private update(pods: readonly Pod[], allowed: number): void {
    const { ordinals, partition = 0 } = this.strategy;
    let underWay = 0;
    // A LeaderWorkerSet also counts the unready pods that it has not come to.
    let missing = ordinals === 'in groups' ? pods.filter(({ isAvailable }) => !isAvailable).length : -Infinity;
    for (const pod of pods.slice(partition).reverse()) {
      if (underWay >= allowed) return;
      if (pod.place.backend !== this.template && !pod.isDeleted) {
        if (pod.isAvailable && missing++ >= allowed) return;
        pod.keepsName = true;
        pod.delete();
      }
      if (!pod.isAvailable) underWay++;
    }
  }
}
