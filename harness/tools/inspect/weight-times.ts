import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { DumpedObject } from '../../input/cluster/versions.ts';
import { OBSERVED_AT } from '../../input/dump/dump.ts';
import { timeInPath } from '../../input/metrics/attribute-series.ts';

const timeOf = (text: string | undefined) => Date.parse(text ?? '') || undefined;

/** When a version of a route was seen: by `capture`'s own word, or else by its file's name. */
export function seenAtMs({ object, place, capturedAtMs }: DumpedObject): number | undefined {
  return timeOf(object.metadata.annotations?.[OBSERVED_AT]) ?? capturedAtMs ?? timeInPath(place.file, undefined);
}

/** When its weights were written, as the API server records it for their writer. Otherwise when it was seen. */
export function writtenAtMs(version: DumpedObject): number | undefined {
  const writer = listAt(version.object, 'metadata', 'managedFields').findLast((entry) =>
    valueAt(entry, 'fieldsV1', 'f:metadata', 'f:annotations', `f:${WEIGHTS_ANNOTATION}`),
  );
  return (
    timeOf(version.object.metadata.annotations?.[OBSERVED_AT]) ?? timeOf(textAt(writer, 'time')) ?? seenAtMs(version)
  );
}
