import type { Scope } from '../../platform/annotations/weights.ts';
import type { Backend, Rule } from '../../platform/members.ts';

export const backendId = ({ namespace, name }: Backend) => `${namespace}/${name}`;

/**
 * The sets of backends whose pods compete for the same traffic. A route has one annotation, so rules that share a
 * backend are balanced together. With backend scope the declared weights divide the route, and each stands alone.
 */
export function poolsOf(rules: readonly Rule[], scope: Scope): Rule[] {
  const served = rules.map((rule) => rule.filter((backend) => backend.weight > 0 && backend.members.length > 0));
  let pools: Map<string, Backend>[] = [];
  for (const backends of scope === 'backend' ? served.flat().map((backend) => [backend]) : served) {
    const touched = pools.filter((pool) => backends.some((backend) => pool.has(backendId(backend))));
    const merged = new Map(touched.flatMap((pool) => [...pool]));
    for (const backend of backends) if (!merged.has(backendId(backend))) merged.set(backendId(backend), backend);
    pools = [...pools.filter((pool) => !touched.includes(pool)), merged];
  }
  return pools.filter((pool) => pool.size > 0).map((pool) => [...pool.values()]);
}
