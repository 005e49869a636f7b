import * as z from 'zod';
import { SERVER_FLAVOURS } from '../../../../mocks/exporters/servers/flavours.ts';
import { GPUS } from '../../../../mocks/server/gpus.ts';
import { cacheFor } from '../../../../mocks/server/profile.ts';
import type { KubeObject } from '../../../../platform/cluster.ts';
import { formatDuration } from '../../../../platform/duration.ts';
import { textAt } from '../../../../platform/json.ts';
import { amountOf, sum } from '../../../../platform/numbers.ts';
import { countOf, shown } from '../../../../platform/wording.ts';
import type { PodLife } from '../../../model/container.ts';
import { impatientProbeOf } from '../../../model/container.ts';
import type { BackendPlan, Supply } from '../../../model/scenario.ts';
import type { CommandLine } from '../../cluster/command-line.ts';
import { factsOf, isSpread } from '../../cluster/pod-facts.ts';
import type { Declared } from '../../cluster/pod-life.ts';
import { cannotDrain } from '../../cluster/product-names.ts';
import type { ClusterView } from '../../cluster/view.ts';
import type { Workload } from '../../cluster/workloads.ts';
import { amountsOf, containersOf, titleOf } from '../../cluster/workloads.ts';
import type { Field } from '../../document/field.ts';
import { fieldOf } from '../../document/reads.ts';

export const gpuCounts = z.strictObject(
  Object.fromEntries(
    Object.keys(GPUS).map((gpu) => [gpu, z.int().min(0).optional().describe(`How many ${gpu} GPUs.`)]),
  ),
);

/** The lines of a quota that Kubernetes charges a pod to. Of an extended resource, such as a GPU, only requests count. */
const CHARGED =
  /^((count\/)?pods|((requests|limits)\.)?(cpu|memory|ephemeral-storage)|requests\.(hugepages-.*|.*\/.*))$/;
const GPU_REQUEST = 'requests.nvidia.com/gpu';

const resourceOf = (line: string) => (line.endsWith('pods') ? 'pods' : line.includes('.') ? line : `requests.${line}`);

/** What a pod is charged. A request that is left out is the limit. */
function chargesOf({ pod }: Workload): Record<string, number> {
  const charges: Record<string, number> = { pods: 1 };
  const isCharged = (name: string) => /^(cpu|memory|ephemeral|hugepages)|\/(gpu|mig-)/.test(name);
  for (const container of containersOf(pod))
    for (const side of ['requests', 'limits'])
      for (const [name, amount] of amountsOf(container, [side, 'limits'], isCharged))
        charges[`${side}.${name}`] = (charges[`${side}.${name}`] ?? 0) + (amountOf(amount) || 0);
  return charges;
}

type Hardware = Pick<BackendPlan, 'gpu' | 'gpusPerPod' | 'podsPerGpu' | 'mig'>;

/** A pod holds the GPUs that its manifest asks for, used or not, unless the scenario gives it another number. */
export function needsOf(field: Field, hardware: Hardware, declared: Declared | undefined) {
  const { gpusPerPod, podsPerGpu, mig } = hardware;
  const { workload, facts } = declared ?? {};
  const isAsWritten = facts?.gpus && gpusPerPod === (facts.keys.gpusPerPod ?? 1) && mig === facts.keys.mig;
  const gpu =
    Object.entries(GPUS).find(([, spec]) => spec === hardware.gpu)?.[0] ??
    field.at('gpu', 'like').text ??
    facts?.keys.gpu;
  return {
    ...(workload ? chargesOf(workload) : { pods: 1 }),
    ...(!isAsWritten && { [mig ? `requests.nvidia.com/mig-${mig}` : GPU_REQUEST]: gpusPerPod }),
    [`gpus.${gpu}`]: (isAsWritten ? Number(facts.gpus) : gpusPerPod) / podsPerGpu,
  };
}

/** The scenario's `gpus`, and the ResourceQuotas of its backends' namespaces. */
export function readSupplies(gpus: z.output<typeof gpuCounts>, plans: readonly BackendPlan[], view: ClusterView) {
  const namespaces = [...new Set(plans.map(({ namespace }) => namespace))];
  const quotas = new Set<KubeObject>();
  const served = new Set(
    plans.flatMap(({ namespace, services }) => services.flatMap((name) => view.workloadsBehind(namespace, name))),
  );
  const takenIn = (namespace: string, needOf: (workload: Workload) => number) => {
    const others = view.workloadsIn(namespace).byLabel.items.filter((workload) => !served.has(workload));
    return sum(others.map((workload) => Number(workload.replicas ?? 1) * needOf(workload) || 0));
  };
  const besides = (taken: number) => (taken > 0 ? `, of which other workloads take ${taken}` : '');

  const supplies = Object.entries(gpus).map(([gpu, count = Infinity]): Supply => {
    const gpusOf = ({ pod }: Workload) => {
      const { keys, gpus = 0, isGpuShared } = factsOf(pod, view);
      return keys.gpu === gpu && !keys.mig && !isGpuShared ? gpus : 0;
    };
    const taken = sum(namespaces.map((namespace) => takenIn(namespace, gpusOf)));
    const description = `no GPU is left: the cluster has ${countOf(count, `${gpu} GPU`)}${besides(taken)}`;
    const resource = `gpus.${gpu}`;
    return { resource, namespace: undefined, amount: count - taken, description, subject: `${resource}=${count}` };
  });
  for (const namespace of namespaces) {
    for (const quota of view.list('ResourceQuota', namespace)) {
      quotas.add(quota);
      const spec = (fieldOf(quota) as Field).at('spec');
      // Which pods a scope takes is not modelled, and a warning says so.
      const isScoped = spec.keys().some((key) => key.startsWith('scope'));
      for (const line of spec.keys('hard').filter((key) => CHARGED.test(key))) {
        const [field, resource] = [spec.at('hard', line), resourceOf(line)];
        const hard = amountOf(field.value);
        if (!(hard >= 0)) field.report(`expected a quantity, such as 8 or 64Gi, got ${shown(field.value)}`);
        const taken = takenIn(namespace, (workload) => chargesOf(workload)[resource] ?? 0);
        const description = `${field.origin.owner} is used up: it allows ${line} of ${field.value}${besides(taken)}`;
        if (!isScoped)
          supplies.push({ resource, namespace, amount: hard - taken, description, subject: field.subject() });
      }
    }
  }
  return { supplies, quotas };
}

type Server = Pick<BackendPlan, 'server' | 'model' | 'profile' | 'gpu' | 'gpusPerPod' | 'podsPerGpu'>;
/** `flag` is what `accept` knows it by. */
type Exit = readonly [flag: string, why: string, isInDoubt?: boolean];

/** We estimate a server's working memory, which may leave this much more of its GPUs for the cache. */
const MEMORY_ERROR = 0.02;
const LONGER_CONTEXT = /^(rope-scaling|hf-overrides|json-model-override-args)|_ALLOW_(LONG_MAX|OVERWRITE_LONGER)/;

/** vLLM checks that its cache can hold one request of the longest length. */
function cacheExit(field: Field, planned: Server, line: CommandLine | undefined): Exit | false {
  const { server, profile, gpu, gpusPerPod, podsPerGpu } = planned;
  const { contextTokens, kvCacheTokens, engines, kvBytesPerToken = Infinity } = profile;
  const isEstimated = !field.has('kvCacheTokens');
  const engineBytes = (gpu.memoryMib * 2 ** 20 * gpusPerPod) / engines / podsPerGpu;
  const lackingTokens = cacheFor(profile, contextTokens) - kvCacheTokens;
  // Only a whole command line shows that the length is left to the model. A NIM, or `auto`, finds one that fits.
  const isDefault =
    server.startsWith('vllm') &&
    line?.isHidden === false &&
    ![...line.flags.keys()].some((flag) => /^(max-model-l|config$|\$)/.test(flag)) &&
    isEstimated;
  return (
    SERVER_FLAVOURS[server].engine === 'vllm' &&
    (field.has('maxContextTokens') || isDefault) &&
    lackingTokens > 0 && [
      `--max-model-len=${contextTokens}`,
      `its KV cache of about ${kvCacheTokens} tokens cannot hold one request of ${contextTokens}; lower --max-model-len`,
      isEstimated && lackingTokens * kvBytesPerToken < MEMORY_ERROR * engineBytes,
    ]
  );
}

/** Those that only a manifest can show. */
function flagExits(
  planned: Server,
  { line, facts: { gpus = 0, tensorParallel = 1, keys } }: Declared,
): (Exit | false)[] {
  const { server, model, profile, gpusPerPod } = planned;
  // The scenario may have given it another number of GPUs, or a rollout may.
  const isAsWritten = gpusPerPod === (keys.gpusPerPod ?? 1);
  const split = isAsWritten ? tensorParallel : gpusPerPod / profile.engines;
  const heads = model ? (model.attentionSize ?? model.hiddenSize) / model.headSize : Number.NaN;
  const { kvHeads = split, contextTokens = Infinity } = model ?? {};
  const words = [...line.flags.keys(), ...line.variables.keys()];
  return [
    Number.isInteger(heads) &&
      (heads % split > 0 || Math.max(kvHeads, split) % Math.min(kvHeads, split) > 0) && [
        `--tensor-parallel-size=${split}`,
        `${split} GPUs cannot share its ${heads} attention heads and ${kvHeads} KV heads evenly`,
      ],
    gpus > 0 &&
      split * profile.engines > gpus &&
      isAsWritten &&
      !isSpread(line) && [
        `--tensor-parallel-size=${split}`,
        `it needs ${split * profile.engines} GPUs, and its pod has ${countOf(gpus, 'GPU')}`,
      ],
    profile.contextTokens > contextTokens &&
      !words.some((word) => LONGER_CONTEXT.test(word)) && [
        `--max-model-len=${profile.contextTokens}`,
        `a context of ${profile.contextTokens} tokens is longer than the model's ${contextTokens}`,
      ],
    server.startsWith('vllm') &&
      Number(keys.maxStepTokens) < Number(keys.maxRunning) &&
      profile.stepTokenBudget < profile.maxRunning && [
        `--max-num-batched-tokens=${profile.stepTokenBudget}`,
        `--max-num-batched-tokens is less than its --max-num-seqs of ${profile.maxRunning}`,
      ],
    line.flags.has('shutdown-timeout') &&
      cannotDrain(textAt(line.container, 'image')) && [
        '--shutdown-timeout',
        'vLLM has no --shutdown-timeout before 0.18',
      ],
  ];
}

/** Warns of each cause for which a backend's server would exit at start-up. True if any is not accepted. */
export function warnOfExits(field: Field, server: Server, declared?: Declared): boolean {
  // It ran when it was measured.
  if (field.has('profile')) return false;
  const { workload, line } = declared ?? {};
  const exits = [cacheExit(field, server, line), ...(declared ? flagExits(server, declared) : [])];
  const title = workload ? titleOf(workload) : `backend ${field.at('name').text}`;
  const place = fieldOf(workload?.owner) ?? field;
  let exitsAtStart = false;
  for (const [flag, why, isInDoubt] of exits.filter((exit) => exit !== false)) {
    const [code, would] = isInDoubt ? ['may-not-start', 'may'] : ['cannot-start', 'would'];
    const detail = workload ? flag : `${title} ${flag}`;
    place.warn(code, `the server of ${title} ${would} exit at start-up: ${why}`, detail);
    exitsAtStart ||= !isInDoubt && !field.origin.findings.isAccepted(code, place.subject(detail));
  }
  return exitsAtStart;
}

/** No pod of such a workload has ever started, whether or not the run makes one. */
export function warnOfImpatience({ workload }: Declared, life: PodLife, startupMs: number): void {
  const { kind } = impatientProbeOf(life, startupMs) ?? {};
  const advice = kind === 'startup' ? 'raise its failureThreshold' : 'add a startupProbe';
  const message = `the ${kind}Probe of ${life.owner} kills a server that takes ${formatDuration(startupMs)} to load; ${advice}`;
  if (kind) fieldOf(workload.owner)?.warn('cannot-start', message, `${kind}Probe`);
}
