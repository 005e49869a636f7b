import type { KubeObject } from '../../platform/cluster.ts';
import type { Rule } from '../../platform/members.ts';

/** The two faults observed on BNK 2.3. */
export class Bnk23Faults {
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
