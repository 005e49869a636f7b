import {
  CAPACITY_ANNOTATION,
  type CapacityReduction,
  readCapacityReduction,
} from '../../platform/annotations/capacity.ts';
import { type MemberShare, splitOf } from '../../platform/annotations/split.ts';
import { ownScopeOf, readWeights, WEIGHTS_ANNOTATION, type WeightEntry } from '../../platform/annotations/weights.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { listAt, textAt } from '../../platform/json.ts';
import { nameOf, type Rule } from '../../platform/members.ts';
import { isPicked, timeoutOfRule } from '../../platform/routes.ts';
import { LeastOutstanding, WeightedRotation } from './balancer.ts';
import { EndpointPicker, type ReadLoad } from './endpoint-picker.ts';
import { ConnectionLimit, Pool } from './pool.ts';
import type { IngressSettings } from './settings.ts';

export interface MemberView {
  readonly pod: string;
  readonly backend: string;
  /** Of the rule's traffic. */
  readonly percent: number;
  readonly written: number | undefined;
  /** Set for a pod that is no longer a member, while the annotation still gives it a number. */
  readonly hasLeft?: true;
}

/** What the ingress is set to do with a route. */
export interface RouteView {
  readonly annotation: string | null;
  /** Set while the ingress refuses `annotation`, and holds to the last good one. */
  readonly isUnreadable?: true;
  /** Addresses whose weights it ignores, since they are no ready members. */
  readonly staleAddresses?: readonly string[];
  /** Pods that it gives the mean weight, since the annotation omits them. */
  readonly missingMembers?: readonly string[];
  /** Those that lead to an InferencePool, where pods have no weights. */
  readonly pickedRules?: readonly number[];
  readonly capacityReduction: number;
  readonly rules: readonly (readonly MemberView[])[];
}

interface AddressedView {
  readonly address: string;
  readonly view: MemberView;
}

export type Report = (code: string, message: string) => void;

/** One route as the ingress holds it. It learns weights from the annotations' text alone. */
export class RouteState {
  private readonly limit: ConnectionLimit;
  private readonly pools: Pool[] = [];
  private readonly faults: Bnk23Faults | undefined;
  private annotation: string | null = null;
  private isUnreadable = false;
  private entries: readonly WeightEntry[] = [];
  /** Whether `entries` come from an annotation, which may be an empty one. */
  private isAnnotated = false;
  /** By rule. */
  private views: AddressedView[][] = [];
  private reduction: CapacityReduction | undefined;

  constructor(
    private readonly settings: IngressSettings,
    private readonly report: Report,
    private readonly readLoad: ReadLoad,
  ) {
    this.limit = new ConnectionLimit(settings.replicas);
    this.faults = settings.profile === 'bnk-2.3' ? new Bnk23Faults() : undefined;
  }

  get isLimiting(): boolean {
    return this.reduction !== undefined;
  }

  /** The same object for as long as the ingress runs, even while the route has no such rule. */
  pool(rule: number): Pool {
    const Balancer = this.settings.policy === 'least-outstanding' ? LeastOutstanding : WeightedRotation;
    while (this.pools.length <= rule)
      this.pools.push(
        new Pool(
          this.limit,
          this.limit.open.map(() => new Balancer()),
          this.settings.policy,
          new EndpointPicker(this.readLoad),
        ),
      );
    return this.pools[rule] as Pool;
  }

  /** An annotation that cannot be read leaves the last good one in force. */
  read(annotations: Readonly<Record<string, string>>): void {
    if (this.settings.policy !== 'analyzer') return;
    const weights = annotations[WEIGHTS_ANNOTATION] ?? null;
    if (weights !== this.annotation) {
      this.annotation = weights;
      const { entries, problems } = readWeights(weights ?? '{}');
      this.isUnreadable = problems.length > 0;
      if (problems[0])
        this.report(problems[0].code, `kept the last good weights, since ${problems[0].message}: ${weights}`);
      else [this.entries, this.isAnnotated] = [entries, weights !== null];
    }
    const capacity = annotations[CAPACITY_ANNOTATION];
    const reduction = capacity === undefined ? undefined : readCapacityReduction(capacity);
    if (capacity === undefined || reduction) this.reduction = reduction;
    else this.report('bad-annotation', `kept the last good capacity reduction, since it cannot read ${capacity}`);
    this.limit.setLimit(this.reduction?.connectionLimit ?? Infinity);
  }

  configure(route: KubeObject | undefined, current: readonly Rule[]): RouteView {
    const rules = this.faults?.distort(route, current) ?? current;
    const splits = rules.map((rule) =>
      splitOf(rule, isPicked(rule) ? [] : this.entries, ownScopeOf(route) ?? this.settings.scope),
    );
    const pickedRules = [...rules.entries()].flatMap(([index, rule]) => (isPicked(rule) ? index : []));
    for (let rule = 0; rule < Math.max(splits.length, this.pools.length); rule++) {
      this.pool(rule).configure(splits[rule] ?? []);
      this.pool(rule).timeoutMs = route && timeoutOfRule(route, rule);
    }
    const { staleAddresses, missingMembers } = this.reportMismatches(
      splits.filter((_, rule) => !pickedRules.includes(rule)).flat(),
    );
    for (const [rule, split] of splits.entries()) {
      const filters = listAt(route?.spec, 'rules', rule, 'filters').map((filter) => textAt(filter, 'type'));
      if (split.some(({ share }) => share > 0) || filters.includes('RequestRedirect')) continue;
      const cause = split.length === 0 ? 'it has no ready pod' : 'all its weights are 0';
      this.report('no-member', `rule ${rule} fails every request, since ${cause}`);
    }
    this.reportEmptied(rules);
    this.views = splits.map((split, rule) => this.viewsOf(split, this.views[rule]));
    return {
      annotation: this.annotation,
      ...(this.isUnreadable && { isUnreadable: true }),
      ...(staleAddresses.length > 0 && { staleAddresses }),
      ...(missingMembers.length > 0 && { missingMembers }),
      ...(pickedRules.length > 0 && { pickedRules }),
      capacityReduction: this.reduction?.percent ?? 0,
      rules: this.views.map((views) => views.map(({ view }) => view)),
    };
  }

  /** Of a backend that has just lost its last ready pod, while the rule has others. */
  private reportEmptied(rules: readonly Rule[]): void {
    for (const [index, rule] of rules.entries()) {
      const hadPods = (name: string) => this.views[index]?.some(({ view }) => view.backend === name && !view.hasLeft);
      if (rule.every(({ members, weight }) => members.length === 0 || weight === 0)) continue;
      for (const { name, members, weight } of rule) {
        if (members.length === 0 && weight > 0 && hadPods(name))
          this.report('empty-backend', emptyBackendMessage(name, index));
      }
    }
  }

  private viewsOf(split: readonly MemberShare[], before: readonly AddressedView[] = []): AddressedView[] {
    const members = split.map(({ backend, member, share, written }) => ({
      address: member.address,
      view: { pod: nameOf(member), backend: backend.name, percent: share * 100, written },
    }));
    const present = new Set(members.map(({ address }) => address));
    const gone = before.filter(({ address }) => !present.has(address));
    if (gone.length === 0) return members;
    const weights = new Map(this.entries.map(({ address, weight }) => [address, weight]));
    const lingering = gone
      .filter(({ address }) => weights.has(address))
      .map(({ address, view }) => ({
        address,
        view: { ...view, percent: 0, written: weights.get(address), hasLeft: true as const },
      }));
    return [...members, ...lingering];
  }

  private reportMismatches(shares: readonly MemberShare[]) {
    const addresses = new Set(shares.map(({ member }) => member.address));
    const stale = this.entries.map(({ address }) => address).filter((address) => !addresses.has(address));
    const missing = shares
      .filter(({ backend, written }) => this.isAnnotated && written === undefined && backend.weight > 0)
      .map(({ member }) => nameOf(member));
    for (const address of stale)
      this.report('stale-address', `ignored the weight of ${address}, which is not a ready pod of the route`);
    for (const pod of missing)
      this.report('missing-member', `gave ${pod} the mean weight, since the annotation omits it`);
    return { staleAddresses: [...new Set(stale)], missingMembers: [...new Set(missing)] };
  }
}

/** The two faults observed on BNK 2.3. */
class Bnk23Faults {
  private generation: number | undefined;
  private rules: readonly Rule[] = [];

  /** A pod that has gone stays in the pool until the route's spec changes, and a declared weight of 0 acts as 1. */
  distort(route: KubeObject | undefined, current: readonly Rule[]): readonly Rule[] {
    const remembered = route?.metadata.generation === this.generation ? this.rules : [];
    this.generation = route?.metadata.generation;
    this.rules = current.map((rule, ruleIndex) =>
      rule.map((backend, backendIndex) => {
        const present = new Set(backend.members.map(({ address }) => address));
        const gone = remembered[ruleIndex]?.[backendIndex]?.members.filter(({ address }) => !present.has(address));
        return { ...backend, weight: backend.weight || 1, members: [...backend.members, ...(gone ?? [])] };
      }),
    );
    return this.rules;
  }
}

export const emptyBackendMessage = (backend: string, rule: number) =>
  `${backend} has no ready pod, so Gateway API would fail its share of rule ${rule}; this ingress sends that to the other backends`;
