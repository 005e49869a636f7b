import { listAt, textAt } from '../../platform/json.ts';
import type { ListedKind } from './dump.ts';

/** What the `Capture` item of a dump says was read in full. */
export function listedKinds(record: unknown): ListedKind[] {
  const lists = listAt(record, 'lists').map((entry) => {
    const [kind = '', namespace, outcome] = ['kind', 'namespace', 'outcome'].map((field) => textAt(entry, field));
    return { kind, namespace, isWhole: outcome === 'listed' || outcome === 'not-installed' };
  });
  // A kind may have several groups, and each must have answered.
  const partial = new Set(lists.filter(({ isWhole }) => !isWhole).map(({ kind, namespace }) => `${kind} ${namespace}`));
  return lists.flatMap(({ kind, namespace }) => (partial.has(`${kind} ${namespace}`) ? [] : { kind, namespace }));
}
