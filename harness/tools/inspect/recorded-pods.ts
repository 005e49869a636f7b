import { listAt, textAt } from '../../../platform/json.ts';
import {
  type Finding,
  type FindingCode,
  finding,
  type InspectedBackend,
  type InspectedMember,
  type InspectedRoute,
  type Severity,
} from '../../../reports/inspect/result.ts';
import { factsOf } from '../../input/cluster/pod-facts.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { isOverloaded, type PodLoads } from './overload.ts';
import { type Episode, type Step, timeOf } from './recording.ts';

/** A pod that a rule may send traffic to, with its recorded metrics. */
export interface RecordedPod {
  readonly backend: InspectedBackend;
  readonly member: InspectedMember;
  readonly steps: readonly Step[];
  readonly model: string | undefined;
  /** Its GPUs and settings, as far as the dump tells. Pods of one build should be as fast as each other. */
  readonly build: string;
  readonly isGpuKnown: boolean;
  readonly isGpuShared: boolean;
  readonly maxRunning: number | undefined;
  /** What sets it. */
  readonly batchFlag: string;
  readonly readyAtMs: number;
}

export function recordedPodsOf({ backends }: InspectedRoute, view: ClusterView, loads: PodLoads): RecordedPod[] {
  return backends.flatMap((backend) =>
    backend.members.flatMap((member) => {
      const { series, steps } = loads.recordingOf(backend.namespace, member);
      if (member.ready === false || backend.declaredWeight === 0 || steps.length === 0) return [];
      const object = view.get('Pod', backend.namespace ?? '', member.pod ?? '');
      const facts = object && factsOf(object, view);
      const labelled = (name: string) => [...new Set(series.flatMap(({ labels }) => labels[name] ?? []))].sort();
      const gpu = labelled('modelName')[0] ?? facts?.gpuProduct;
      const ready = listAt(object, 'status', 'conditions').find((one) => textAt(one, 'type') === 'Ready');
      return {
        backend,
        member,
        steps,
        model: labelled('model_name')[0] ?? facts?.model,
        build: JSON.stringify([gpu, labelled('GPU_I_PROFILE'), facts?.gpus ?? labelled('UUID').length, facts?.keys]),
        isGpuKnown: gpu !== undefined,
        isGpuShared: facts?.isGpuShared || steps.some((step) => (step.gpu?.podsOnGpu ?? 1) > 1),
        maxRunning: Number(facts?.keys.maxRunning) || undefined,
        batchFlag: series.some(({ metric }) => metric.startsWith('sglang'))
          ? '--max-running-requests'
          : '--max-num-seqs',
        readyAtMs: Date.parse(textAt(ready, 'lastTransitionTime') ?? '') || -Infinity,
      };
    }),
  );
}

export const loadIn = ({ activity, server }: Step) => ({
  waiting: activity?.waiting ?? server?.waiting,
  running: server?.running,
  cacheUse: server?.cacheUse,
});

export const isQueued = (step: Step) => (step.server?.waiting ?? 0) >= 1 && isOverloaded(loadIn(step));

/** A trouble that has passed is at most a warning. */
export function episodeFinding(
  code: FindingCode,
  pods: readonly RecordedPod[],
  { fromMs, untilMs, isOver }: Episode<unknown>,
  message: string,
  severity: Severity | false = isOver && 'warning',
): Finding {
  return {
    ...finding(code, message, severity),
    pods: pods.map(({ member }) => member.pod ?? member.address),
    since: timeOf(fromMs),
    ...(isOver && { until: timeOf(untilMs) }),
  };
}
