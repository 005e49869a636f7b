import * as z from 'zod';
import { GPUS } from '../../../mocks/server/gpus.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { amountOf, sum } from '../../../platform/numbers.ts';
import { countOf, shown } from '../../../platform/wording.ts';
import type { BackendPlan, Supply } from '../../model/scenario.ts';
import { factsOf } from '../cluster/pod-facts.ts';
import type { Declared } from '../cluster/pod-life.ts';
import type { ClusterView } from '../cluster/view.ts';
import { amountsOf, containersOf, type Workload } from '../cluster/workloads.ts';
import type { Field } from '../document/field.ts';
import { fieldOf } from '../document/reads.ts';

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
  const takenIn = (namespace: string, needOf: (workload: Workload) => number) =>
    sum(
      view
        .workloadsIn(namespace)
        .byLabel.items.filter((workload) => !served.has(workload))
        .map((workload) => Number(workload.replicas ?? 1) * needOf(workload) || 0),
    );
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
      for (const line of spec
        .at('hard')
        .keys()
        .filter((key) => CHARGED.test(key))) {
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
