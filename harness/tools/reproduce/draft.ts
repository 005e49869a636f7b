import type { Scope } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import type { JsonObject } from '../../../platform/json.ts';
import type { RouteKind, RouteRef } from '../../../platform/routes.ts';
import type { InspectedRoute } from '../../../reports/inspect/result.ts';
import { ASSUMED } from '../../input/document/guesses.ts';

export const EXPECTS = ['observed', 'healthy'] as const;

export interface ReproduceOptions {
  readonly expect: (typeof EXPECTS)[number];
  /** Whether the analyzer runs, from the dump's annotation on. */
  readonly continues: boolean;
  readonly allowsScript: boolean;
  /** As `name` or `namespace/name`. With none, all that have weights or an analyzer. */
  readonly routes: readonly string[];
  readonly scope: Scope | undefined;
  readonly ipv4: boolean;
  /** Whether to leave out the load that the dump's metrics show. */
  readonly lightLoad?: boolean | undefined;
  /** What the fitted step times of each pod are multiplied by. */
  readonly corrections?: ReadonlyMap<string, number>;
  /** The start of the name of each file that goes beside the scenario. */
  readonly stem: string;
}

/** A part of the scenario, with the comments that go above it. A guess is marked by `assumed`. */
export interface Noted<Value = JsonObject> {
  readonly value: Value;
  readonly notes?: readonly string[];
  /** Of a load: the name by which later ones with the same `request` refer to it. */
  readonly anchor?: string;
}

export const assumed = (guess: string) => `${ASSUMED}${guess}`;

/** Items under one comment. */
export const under = (note: string | readonly string[], values: readonly JsonObject[]): Noted[] =>
  values.map((value, index) => ({ value, notes: index === 0 ? [note].flat() : [] }));

/** The scenario's top-level keys, in order. A list of `Noted` becomes a list with a comment on each item. */
export type Sections = Record<string, Noted<unknown> | readonly Noted[]>;

export interface DraftPod {
  /** In the scenario. */
  readonly name: string;
  readonly address: string;
  /** Differs from `address` where the scenario needs a stand-in. */
  readonly dumpedAddress: string;
  readonly dumpedName: string | undefined;
  readonly isReady: boolean;
  readonly object: KubeObject | undefined;
}

export interface DraftBackend {
  readonly name: string;
  readonly dumpedName: string;
  readonly namespace: string;
  readonly pods: readonly DraftPod[];
  readonly notes: readonly string[];
}

export interface DraftRule {
  readonly inspected: InspectedRoute;
  readonly timeouts: unknown;
  readonly refs: readonly {
    readonly backend: DraftBackend;
    readonly weight: number;
    readonly isPool?: true | undefined;
  }[];
}

export interface DraftRoute {
  readonly kind: RouteKind;
  readonly namespace: string;
  readonly name: string;
  /** How load and checks name it. */
  readonly label: string;
  /** Undefined for a bare annotation, which has no declared weights either. */
  readonly dumped: RouteRef | undefined;
  readonly annotation: string | undefined;
  /** Each different annotation that the dump shows, oldest first. Empty where it shows only one. */
  readonly history: readonly { readonly atMs: number | undefined; readonly annotation: string | undefined }[];
  readonly rules: readonly DraftRule[];
  readonly notes: readonly string[];
}

/** The dump's routes and pods, under names and addresses that a scenario can hold. */
export interface Draft {
  readonly routes: readonly DraftRoute[];
  readonly backends: readonly DraftBackend[];
}

export const backendsOf = (rules: readonly Pick<DraftRule, 'refs'>[]) =>
  rules.flatMap(({ refs }) => refs.map(({ backend }) => backend));
export const podsIn = (rules: readonly DraftRule[]) => backendsOf(rules).flatMap(({ pods }) => pods);

/** Leaves room in a 63-character name for a pod's number. */
const LONGEST = 56;

/** Gives out names that Kubernetes takes, each only once. */
export class NameBook {
  private readonly taken = new Set<string>();

  /** The first of `candidates` that is free, or else the last with a number. */
  claim(...candidates: readonly string[]): string {
    const free = candidates.find((candidate) => !this.taken.has(candidate));
    let name = free ?? `${candidates.at(-1)}-2`;
    for (let copy = 3; this.taken.has(name); copy++) name = `${candidates.at(-1)}-${copy}`;
    this.taken.add(name);
    return name;
  }
}

/** An RFC 1123 label that is as near to the text as can be. */
export function labelOf(text: string, fallback: string): string {
  const plain = text.toLowerCase().replace(/[^a-z0-9-]+/g, '-');
  return /[a-z0-9](.*[a-z0-9])?/.exec(plain.slice(0, LONGEST))?.[0] ?? fallback;
}
