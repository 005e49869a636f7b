import type { KubeObject } from '../../../platform/cluster.ts';
import type { Labels } from '../../../platform/metrics-query.ts';

export const CAPTURE_VERSION = 1;

/** On each version of a route that `capture --watch` saw: when it first saw it. */
export const OBSERVED_AT = 'weighbridge/observed-at';

export interface DumpPlace {
  /** As the user named it, or `standard input`. */
  readonly file: string;
  readonly line?: number;
}

export interface DumpedObject {
  /** It holds no password or token, and no copy of itself in `last-applied-configuration`. */
  readonly object: KubeObject;
  readonly place: DumpPlace;
  /** When `capture` wrote its file. */
  readonly capturedAtMs?: number | undefined;
}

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

export interface ListedKind {
  readonly kind: string;
  /** Undefined for the whole cluster. */
  readonly namespace: string | undefined;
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
