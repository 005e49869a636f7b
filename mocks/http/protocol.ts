import type { RouteRef } from '../../platform/routes.ts';
import type { WorkerRole } from '../dynamo/frontend.ts';
import type { DcgmOptions } from '../exporters/dcgm-exporter.ts';
import type { GpuState, GpuTenancy } from '../exporters/gpu-board.ts';
import type { RouteView } from '../ingress/route-state.ts';
import type { IngressSettings } from '../ingress/settings.ts';
import type { PodSpec } from '../pod.ts';
import type { GpuSpec } from '../server/gpus.ts';

// How the harness and the mocks' processes talk. A process reads its configuration as JSON from this variable.
export const CONFIG_VARIABLE = 'WEIGHBRIDGE_CONFIG';

export const PORTS = { model: 8000, dynamoWorker: 9090, dcgm: 9400, ingressControl: 9000, relay: 7000 } as const;

/** On every answer to a completion request: the pod that was given it. */
export const POD_HEADER = 'x-weighbridge-pod';

export const CONTROL = {
  /** GET on any mock: a `Vitals`. */
  vitals: '/weighbridge/vitals',
  /** PUT `PodFaults` on a model pod. */
  faults: '/weighbridge/faults',
  /** PUT a `PodStatus` on a model pod. When it goes down its process exits. GET succeeds while it is ready. */
  status: '/weighbridge/status',
  /** GET on a model pod: its `GpuLoad`. */
  gpu: '/weighbridge/gpu',
  /** GET on a model pod: its `PodLoad`, which spares it the rendering of a page twenty times a second. */
  load: '/weighbridge/load',
  /** PUT `GraphWorker[]` on a frontend. */
  workers: '/weighbridge/workers',
  /** PUT on a model pod: the `host:port` of each pod that time-slices its GPU with it. */
  neighbours: '/weighbridge/neighbours',
  /** GET on a model pod: an endless body, with a 1 whenever it begins to use such a GPU and a 0 when it stops. */
  busy: '/weighbridge/busy',
  /** GET on a standalone model server: a `GpuHolding`. */
  holding: '/weighbridge/holding',
  /** PUT `GpuTenant[]` on the DCGM exporter. */
  tenants: '/weighbridge/tenants',
  /** GET on the ingress: every `IngressEntry` so far. */
  log: '/weighbridge/log',
} as const;

export interface Vitals {
  readonly nowMs: number;
  /** How late the process's timers have run since the last call. A late mock gives false latencies. */
  readonly lagMs: { readonly p99: number; readonly max: number };
}

/** A pod that is down refuses requests, as if it were loading its model. It may be ready all the same. */
export interface PodStatus {
  readonly isUp: boolean;
  readonly isReady: boolean;
}

export interface ModelPodConfig extends PodSpec {
  readonly name: string;
  /** Tokens between the first and the last are sent together, this often. 0 sends each at once. */
  readonly flushMs: number;
  /** A file that outlasts the process, for the faults and the GPU's counters. */
  readonly stateFile?: string;
  /** Until it is told otherwise. By default, it is up and ready. */
  readonly status?: PodStatus;
  /** How long it goes on with its requests after SIGTERM. By default, until they end. */
  readonly drainMs?: number;
}

export interface GraphWorker {
  readonly id: string;
  readonly role: WorkerRole;
  readonly host: string;
  readonly port: number;
  readonly cacheTokens: number;
}

export interface DcgmConfig extends DcgmOptions {
  readonly intervalMs: number;
}

/** What a model pod says of its GPUs, which are all alike. */
export type GpuLoad = Pick<GpuState, 'work' | 'thermalSlowdown' | 'xid'>;

export interface GpuHolding {
  /** A key of `GPUS`. */
  readonly gpu: string;
  readonly gpusPerPod: number;
}

export interface GpuTenant extends GpuTenancy {
  readonly pod: string;
  readonly namespace: string;
  /** `host:port` of the model pod. */
  readonly endpoint: string;
  readonly spec: GpuSpec;
  readonly gpus: readonly number[];
}

export interface IngressConfig {
  readonly namespaces: readonly string[];
  readonly settings: IngressSettings;
  /** A port for each rule that gets load. */
  readonly listeners: readonly { readonly port: number; readonly route: RouteRef; readonly rule: number }[];
}

export type IngressEntry = { readonly atMs: number; readonly route: RouteRef } & (
  | { readonly view: RouteView }
  | { readonly code: string; readonly message: string }
);

export interface RelayConfig {
  /** The IPv4 ranges that it may dial, such as `10.244.0.0/16`. */
  readonly cidrs: readonly string[];
}
