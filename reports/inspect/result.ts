export const SEVERITIES = ['error', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

const FINDING_SEVERITIES = {
  'bad-annotation': 'error',
  'bad-weight': 'error',
  'stale-address': 'error',
  'unattributed-key': 'error',
  'invalid-analyzer': 'error',
  'missing-route': 'error',
  'missing-configmap': 'error',
  'claimed-twice': 'error',
  'missing-service': 'error',
  'route-not-accepted': 'error',
  'overloaded-favourite': 'error',
  'no-usable-member': 'error',
  'slow-pod': 'error',
  'pod-not-serving': 'error',
  'pool-overloaded': 'warning',
  'gpu-throttled': 'warning',
  'missing-member': 'warning',
  undetermined: 'warning',
  'weight-on-drained-backend': 'warning',
  'weight-on-unready-pod': 'warning',
  'misleading-key': 'warning',
  'empty-backend': 'warning',
  'metrics-unseen': 'warning',
  'analyzer-not-ready': 'warning',
  'oscillating-weights': 'warning',
  'stuck-weights': 'warning',
  'starved-pod': 'warning',
  'weights-left-behind': 'warning',
  'unknown-field': 'warning',
  'intelligent-lb-off': 'warning',
  'picker-not-enabled': 'warning',
  'stuck-deletion': 'warning',
  'differs-from-declared': 'info',
  'capacity-reduced': 'info',
  'overloaded-pod': 'info',
  'no-annotation': 'info',
  'endpoint-picker': 'info',
} as const satisfies Record<string, Severity>;
export type FindingCode = keyof typeof FINDING_SEVERITIES;

export interface Finding {
  readonly code: FindingCode;
  readonly severity: Severity;
  readonly message: string;
  /** Of a finding from recorded metrics: the pods, by name or else address, when it began, and when it ended if it has. */
  readonly pods?: readonly string[];
  readonly since?: string;
  readonly until?: string;
}

/** `severity` replaces the usual one, as for a case that does no harm or may be over. */
export function finding(code: FindingCode, message: string, severity?: Severity | false): Finding {
  return { code, severity: severity || FINDING_SEVERITIES[code], message };
}

/** Something that the dump does not tell, and the command that gets it. */
export interface Gap {
  readonly message: string;
  readonly command: string;
}

export interface InspectedMember {
  readonly address: string;
  readonly pod: string | null;
  /** Null when only the annotation speaks of it. */
  readonly ready: boolean | null;
  /** The number in the annotation. */
  readonly weight: number | null;
  readonly effectivePercent: number | null;
}

export interface InspectedBackend {
  /** For a bare annotation, the key. */
  readonly name: string;
  readonly namespace: string | null;
  /** Set for an InferencePool. Its members then have no `effectivePercent`, since a picker chooses among them. */
  readonly isPool?: true;
  readonly declaredWeight: number | null;
  readonly declaredPercent: number | null;
  readonly effectivePercent: number | null;
  /** Null when the dump does not tell its members, and `Service` when it shows that there is no such Service. */
  readonly membersFrom: 'EndpointSlice' | 'Endpoints' | 'Pod' | 'Service' | 'annotation' | null;
  readonly members: readonly InspectedMember[];
}

type WrittenWeight = {
  readonly key: string;
  readonly address: string;
  readonly weight: number;
};

/** The split under one way to read the dump. Its lists are in the order of the rule's `backends` and their `members`. */
export interface SplitReading {
  readonly scope: 'route' | 'backend';
  /** What else it takes for granted, such as which backend a key stands for. */
  readonly assumes: readonly string[];
  readonly backends: readonly { readonly percent: number | null; readonly members: readonly (number | null)[] }[];
}

export interface CapacityLimit {
  readonly percent: number;
  readonly connectionLimit: number;
}

export interface RouteVersion {
  /** The file and line. */
  readonly source: string;
  readonly resourceVersion: string | null;
  /** When it was written or first seen, where the dump tells. */
  readonly time?: string | undefined;
  readonly annotation: string | null;
  readonly weights: readonly WrittenWeight[];
  readonly capacityReduction: CapacityLimit | null;
}

/** One rule of a route, or a bare annotation, which has no name, namespace or kind. */
export interface InspectedRoute {
  readonly name: string | null;
  readonly namespace: string | null;
  readonly kind: 'HTTPRoute' | 'L4Route' | null;
  readonly rule: number;
  readonly source: string;
  readonly annotation: string | null;
  readonly keys: 'service' | 'other' | 'mixed' | 'undetermined';
  readonly scope: 'route' | 'backend' | 'undetermined';
  readonly numberTypes: readonly ('integer' | 'float' | 'string')[];
  readonly evidence: { readonly keys: string; readonly scope: string; readonly numberTypes: string };
  readonly backends: readonly InspectedBackend[];
  /** The weights that belong to no member above. */
  readonly unplaced: readonly (WrittenWeight & { readonly status: 'stale' | 'unattributed' })[];
  /** Empty when the dump allows only one. */
  readonly readings: readonly SplitReading[];
  readonly capacityReduction: CapacityLimit | null;
  /** Those that name the route, as `namespace/name`. */
  readonly analyzers: readonly string[];
  /** Oldest first. Empty when the dump holds one version of the route. */
  readonly history: readonly RouteVersion[];
  readonly findings: readonly Finding[];
  readonly gaps: readonly Gap[];
}

export interface InspectResult {
  readonly version: 1;
  readonly routes: readonly InspectedRoute[];
  /** Those that are about no one route. `subject` is such as `F5BigAnalyzer default/chat`. */
  readonly findings: readonly (Finding & { readonly subject: string })[];
  readonly gaps: readonly Gap[];
  /** One that several rules of a route share counts once. */
  readonly counts: Readonly<Record<Severity, number>>;
  readonly passedOver: readonly { readonly kind: string; readonly count: number }[];
  readonly notes: readonly string[];
}
