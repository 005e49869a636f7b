import type { Labels } from '../../../platform/metrics-query.ts';
import type { DumpedObject, DumpPlace, ListedKind } from '../cluster/versions.ts';

export const CAPTURE_VERSION = 1;

/** On each version of a route that `capture --watch` saw: when it first saw it. */
export const OBSERVED_AT = 'weighbridge/observed-at';

/** The value of the weights annotation, with no route around it. */
export interface BareAnnotation {
  readonly text: string;
  readonly place: DumpPlace;
}

export interface RecordedSeries {
  /** With `__name__`. A pod's own page has no `pod` or `instance`, so only its place can tell whose it is. */
  readonly labels: Labels;
  /** Oldest first. The time is Unix time, where the text gives one. */
  readonly points: readonly { readonly atMs: number | undefined; readonly value: number }[];
  readonly place: DumpPlace;
}

/** All that affects weights in the files that a user has from a cluster. It is untrusted. */
export interface Dump {
  /** In the order read. An object that was dumped at several times is here several times. */
  readonly objects: readonly DumpedObject[];
  readonly bareAnnotations: readonly BareAnnotation[];
  readonly series: readonly RecordedSeries[];
  /** The kinds of which the dump is known to hold every object, even if that is none. */
  readonly listed?: readonly ListedKind[];
  /** How many objects of each other kind there were. */
  readonly passedOver: ReadonlyMap<string, number>;
  /** Anything else that was left unread, such as a log file in a folder. */
  readonly notes: readonly string[];
}
