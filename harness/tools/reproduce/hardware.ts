import { MIG_PROFILES } from '../../../mocks/exporters/mig-profiles.ts';
import { flavourNamed, SERVER_FLAVOURS, type ServerName } from '../../../mocks/exporters/servers/flavours.ts';
import { GPUS } from '../../../mocks/server/gpus.ts';
import { MODELS } from '../../../mocks/server/models.ts';
import { deriveProfile, type PodShape, ShapeError } from '../../../mocks/server/profile.ts';
import { groupBy } from '../../../platform/grouping.ts';
import type { JsonObject } from '../../../platform/json.ts';
import { countOf, listOf } from '../../../platform/wording.ts';
import type { ClusterView } from '../../input/dump/cluster-view.ts';
import { factsOf, type PodFacts, templatesOf } from '../../input/workloads/pod-facts.ts';
import { LIMITS } from '../../model/limits.ts';
import { assumed, type DraftBackend } from './draft.ts';

export interface Hardware {
  /** The keys of a backend that say what each of its pods is. */
  readonly fields: JsonObject & { readonly server: ServerName };
  readonly notes: readonly string[];
  readonly hasMetrics: boolean;
}

type GpuName = keyof typeof GPUS;
const [SMALL_MODEL, LARGE_MODEL] = ['llama-3.1-8b', 'llama-3.1-70b'] as const;
/** The geometric mean of their sizes, in billions of weights. */
const BETWEEN_MODELS = 24;

const gpuNamedIn = (text: string) =>
  (Object.keys(GPUS) as GpuName[]).find((name) => new RegExp(`(?<![a-z])${name}(?!\\d)`, 'i').test(text));

/** A backend's pods are all alike in a scenario, so the commonest kind in the dump stands for them. */
export function hardwareOf(
  backend: DraftBackend,
  view: ClusterView,
  defaultServer: ServerName,
  source = 'dump',
): Hardware {
  const pods = backend.pods.flatMap(({ object }) => object ?? []);
  const all = (pods.length > 0 ? pods : templatesOf(backend.namespace, backend.dumpedName, view)).map((pod) =>
    factsOf(pod, view),
  );
  const kinds = [...groupBy(all, (facts) => JSON.stringify(facts)).values()].sort((a, b) => b.length - a.length);
  const facts: Partial<PodFacts> = kinds[0]?.[0] ?? {};
  const hasGpu = facts.gpus !== 0 && !facts.isDynamoFrontend;

  const knownGpu = gpuNamedIn(facts.gpuProduct ?? '');
  const gpu = knownGpu ?? gpuNamedIn(backend.dumpedName) ?? 'h100';
  const server = facts.server ?? defaultServer;
  const division = facts.mig === undefined ? undefined : MIG_PROFILES[gpu][facts.mig];
  const gpusPerPod = facts.mig ? 1 : Math.min(LIMITS.gpusPerPod, Math.ceil(facts.gpus || 1));
  const billions = Number(/(\d+(?:\.\d+)?)b\b/i.exec(facts.model ?? '')?.[1] ?? 0);
  const nearest = billions > BETWEEN_MODELS ? LARGE_MODEL : SMALL_MODEL;
  const dumpedPrecision = facts.isFp8 ? 'fp8' : 'bf16';
  const { engine } = SERVER_FLAVOURS[flavourNamed(server)];
  const choices = [nearest, SMALL_MODEL].flatMap((model) =>
    ([dumpedPrecision, 'fp8'] as const).map((precision) => ({ model, precision, mig: division && facts.mig })),
  );
  const { model, precision, mig } = choices.find((choice) =>
    fits({ ...choice, engine, gpu: GPUS[gpu], model: MODELS[choice.model], gpusPerPod, gpuShare: division?.gpuShare }),
  ) ?? { model: SMALL_MODEL, precision: 'bf16', mig: undefined };

  const isSameModel = model === nearest && /llama-?3[._-]?1-(8|70)b/i.test(facts.model ?? '');
  const inPlaceOf = (dumped: string | undefined) => (dumped === undefined ? '' : ` in place of ${dumped}`);
  const guesses = [
    facts.server === undefined && `server ${server}`,
    !isSameModel && `model ${model}${inPlaceOf(facts.model)}`,
    precision !== dumpedPrecision && `precision ${precision}, so that it fits`,
    !knownGpu && `gpu ${gpu}${inPlaceOf(facts.gpuProduct)}`,
    (!facts.gpus || facts.mig !== mig) && `1 whole GPU a pod${inPlaceOf(facts.mig)}`,
  ].filter((guess) => typeof guess === 'string');
  const findings = [facts.server, isSameModel && facts.model, knownGpu && facts.gpuProduct]
    .concat(facts.gpus ? `${mig ?? countOf(facts.gpus, 'GPU')} a pod` : false)
    .filter((fact) => typeof fact === 'string');
  const notes = [
    standInNote(backend, facts),
    findings.length > 0 && `From the ${source}: ${findings.join(', ')}.`,
    kinds.length > 1 &&
      assumed(
        `the pods of ${backend.name} are alike. In the ${source}, ${kinds[0]?.length} of ${all.length} are like this.`,
      ),
    guesses.length > 0 && assumed(`${backend.name} has ${listOf(guesses, 'and')}.`),
  ].filter((note) => typeof note === 'string');
  const optional = {
    ...(gpusPerPod > 1 && { gpusPerPod }),
    ...(mig && { mig }),
    ...(precision === 'fp8' && { precision }),
    ...(!hasGpu && { dcgm: false }),
  };
  return { fields: { server, model, gpu, ...optional }, notes, hasMetrics: !facts.isDynamoFrontend };
}

function standInNote({ dumpedName }: DraftBackend, { isDynamoFrontend, gpus }: Partial<PodFacts>): string | undefined {
  if (isDynamoFrontend) {
    return `The pods of ${dumpedName} are Dynamo frontends, with no GPU or model server's metrics of their own. A model server stands in for each, unseen by the analyzer.`;
  }
  if (gpus === 0) return `The pods of ${dumpedName} ask for no GPU of their own, so they have no DCGM metrics here.`;
  if (gpus !== undefined || !/frontend/i.test(dumpedName)) return undefined;
  return assumed(
    `the pods of ${dumpedName} serve a model. By its name they may be frontends, such as Dynamo's, with no GPU or metrics of their own.`,
  );
}

function fits(shape: PodShape): boolean {
  try {
    deriveProfile(shape);
    return true;
  } catch (error) {
    if (error instanceof ShapeError) return false;
    throw error;
  }
}
