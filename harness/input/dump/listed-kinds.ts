import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { otherVersion } from '../../../platform/wording.ts';
import type { DumpPlace, ListedKind } from './dump.ts';
import { refusal } from './source.ts';

export const CAPTURE_VERSION = 1;

/** What the `Capture` item of a dump says was read in full. */
export function listedKinds(record: unknown, place: DumpPlace): ListedKind[] {
  const version = valueAt(record, 'version') ?? CAPTURE_VERSION;
  if (version !== CAPTURE_VERSION) {
    const cause = typeof version === 'number' ? otherVersion(CAPTURE_VERSION, version) : 'its version is not a number';
    throw refusal(place, `this Capture cannot be read: ${cause}`);
  }
  const lists = listAt(record, 'lists').map((entry) => {
    const [kind = '', namespace, outcome] = ['kind', 'namespace', 'outcome'].map((field) => textAt(entry, field));
    return { kind, namespace, isWhole: outcome === 'listed' || outcome === 'not-installed' };
  });
  // A kind may have several groups, and each must have answered.
  const partial = new Set(lists.filter(({ isWhole }) => !isWhole).map(({ kind, namespace }) => `${kind} ${namespace}`));
  return lists.flatMap(({ kind, namespace }) => (partial.has(`${kind} ${namespace}`) ? [] : { kind, namespace }));
}
