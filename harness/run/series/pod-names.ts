import type { Scenario } from '../../scenario/scenario.ts';

export const backendOf = (pod: string) => pod.replace(/-\d+$/, '');

/** Each pod once: by the scenario's order of backends, and then by number. */
export function inPodOrder({ backends }: Scenario, pods: readonly string[]): string[] {
  const places = new Map(backends.map(({ name }, place) => [name, place]));
  const placeOf = (pod: string) => places.get(backendOf(pod)) ?? backends.length;
  return [...new Set(pods)].sort((a, b) => placeOf(a) - placeOf(b) || a.length - b.length || (a < b ? -1 : 1));
}
