import type { ServerName } from '../../../mocks/exporters/servers/flavours.ts';
import { GUESSED_ACCEPTANCE } from '../../../mocks/server/speculation.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { isObject, type JsonObject, listAt } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { countOf, listOf } from '../../../platform/wording.ts';
import { factsOf, type PodFacts } from '../../input/cluster/pod-facts.ts';
import { builtInGpuOf, type GpuName } from '../../input/cluster/product-names.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { describePath, Field } from '../../input/document/field.ts';
import { Findings } from '../../input/document/findings.ts';
import { parseMap } from '../../input/document/parse.ts';
import { POD_HARDWARE, readPodHardware } from '../../input/scenario/backends/pod-hardware.ts';
import { warnOfExits } from '../../input/scenario/backends/start-up.ts';
import { assumed } from './draft.ts';

export interface Hardware {
  /** The keys of a backend that say what each of its pods is. */
  readonly fields: JsonObject & { readonly server: ServerName };
  /** Those of them that its pods do not settle. */
  readonly guessed: JsonObject;
  readonly notes: readonly string[];
  readonly hasMetrics: boolean;
  readonly unmodelled: readonly string[];
  /** Behind a Dynamo frontend. */
  readonly workers: readonly { readonly name: string; readonly pods: number; readonly hardware: Hardware }[];
}

const [SMALL_MODEL, LARGE_MODEL] = ['llama-3.1-8b', 'llama-3.1-70b'] as const;
/** The geometric mean of their sizes, in billions of weights. */
const BETWEEN_MODELS = 24;

export interface Context {
  readonly view: ClusterView;
  readonly defaultServer: ServerName;
  readonly source: 'dump' | 'manifests';
  /** The percent of drafted tokens that are kept, where metrics tell it. */
  readonly acceptance?: number | undefined;
  /** Gives a worker's backend a name that no other has. */
  claim(name: string): string;
}

/** `name` is the backend's in the scenario, and `dumpedName` that of its Service or workload. */
export function hardwareOf(name: string, dumpedName: string, pods: readonly KubeObject[], context: Context): Hardware {
  return graphOf(pods[0], context) ?? modelPodsOf(name, dumpedName, pods, context);
}

function graphOf(frontend: KubeObject | undefined, context: Context): Hardware | undefined {
  const facts = frontend && factsOf(frontend, context.view);
  if (!frontend || !facts?.isDynamoFrontend) return undefined;
  const graph = context.view.workersBehind(frontend);
  const [decode = [], prefill = []] = [graph.decode, graph.prefill].map((workloads) =>
    workloads.map(({ name: own, replicas = 1, pod }) => {
      const name = context.claim(own);
      return { name, pods: Number(replicas), hardware: modelPodsOf(name, own, [pod], context) };
    }),
  );
  if (decode.length === 0) return undefined;
  const namesOf = (workers: Hardware['workers']) => workers.map(({ name }) => name);
  const fields = {
    ...facts.keys,
    server: 'dynamo',
    workers: namesOf(decode),
    ...(prefill.length > 0 && { prefillWorkers: namesOf(prefill) }),
  } as const;
  return {
    fields,
    guessed: {},
    notes: [],
    hasMetrics: true,
    unmodelled: facts.unmodelled.map(({ what }) => what),
    workers: [...decode, ...prefill],
  };
}

/** A backend's pods are all alike in a scenario, so the commonest kind stands for them. */
function modelPodsOf(
  name: string,
  dumpedName: string,
  pods: readonly KubeObject[],
  { view, defaultServer, source, acceptance: recorded }: Context,
): Hardware {
  const all = pods.map((pod) => factsOf(pod, view));
  const kindOf = (facts: PodFacts) =>
    JSON.stringify({ ...facts, unmodelled: facts.unmodelled.map(({ what }) => what) });
  const kinds = [...groupBy(all, kindOf).values()].sort((a, b) => b.length - a.length);
  const facts: Partial<PodFacts> = kinds[0]?.[0] ?? {};
  const keys = (!facts.isDynamoFrontend && facts.keys) || {};
  const server = (facts.server !== 'dynamo' && facts.server) || defaultServer;
  const gpu = (keys.gpu ?? builtInGpuOf(dumpedName) ?? 'h100') as GpuName;
  const billions = Number(/(\d+(?:\.\d+)?)b\b/i.exec(facts.model ?? '')?.[1] ?? 0);
  const nearest = keys.model ?? (billions > BETWEEN_MODELS ? LARGE_MODEL : SMALL_MODEL);
  // Each choice keeps less of what the pod says, until one makes a pod that can exist.
  const choices = [nearest, SMALL_MODEL].flatMap((model) =>
    [{}, { precision: 'fp8' }].map((change) => ({ ...keys, server, model, gpu, ...change })),
  );
  const chosen: Hardware['fields'] = choices.find(canExist) ?? { server, model: SMALL_MODEL, gpu };

  const inPlaceOf = (dumped: unknown) => (dumped === undefined ? '' : ` in place of ${dumped}`);
  const lost = Object.keys(keys).filter((key) => !(key in chosen));
  const isSubstituted = (facts.model && chosen.model !== keys.model) || (facts.gpuProduct && !keys.gpu);
  const guesses = [
    server !== keys.server && `server ${server}${inPlaceOf(facts.otherServer)}`,
    chosen.model !== keys.model && `model ${chosen.model}${inPlaceOf(facts.model)}`,
    chosen.precision !== keys.precision && chosen.precision && `precision ${chosen.precision}, so that it fits`,
    !keys.gpu && `gpu ${gpu}${inPlaceOf(facts.gpuProduct)}`,
    (facts.isGpuShared || (!facts.gpus && !keys.gpusPerPod)) && '1 whole GPU a pod',
    lost.length > 0 && `none of its own ${listOf(lost, 'and')}, with which no model fits`,
  ].filter((guess) => typeof guess === 'string');
  const findings = [facts.server, chosen.model === keys.model && facts.model, keys.gpu && facts.gpuProduct]
    .concat(facts.gpus ? `${keys.mig ?? countOf(facts.gpus, 'GPU')} a pod` : false)
    .filter((fact) => typeof fact === 'string');
  const advice = isSubstituted
    ? ' For your own, give model: {config: FILE}, the specifications of the gpu, or a profile from calibrate.'
    : '';
  const drafts = isObject(chosen.speculative) && chosen.speculative;
  const acceptance = recorded ?? GUESSED_ACCEPTANCE;
  const notes = [
    standInNote(dumpedName, facts),
    findings.length > 0 && `From the ${source}: ${findings.join(', ')}.`,
    kinds.length > 1 &&
      assumed(`the pods of ${name} are alike. In the ${source}, ${kinds[0]?.length} of ${all.length} are like this.`),
    guesses.length > 0 && assumed(`${name} has ${listOf(guesses, 'and')}.${advice}`),
    drafts &&
      recorded === undefined &&
      assumed(`${name} keeps ${acceptance}% of its drafted tokens. Its server's metrics have the real figure.`),
  ].filter((note) => typeof note === 'string');
  const fields = {
    server,
    model: chosen.model,
    gpu,
    ...(chosen as JsonObject),
    ...((facts.gpus === 0 || facts.isDynamoFrontend) && { dcgm: false }),
  };
  const guessed = Object.fromEntries(Object.entries(fields).filter(([key, value]) => keys[key] !== value));
  return {
    fields: { ...fields, ...(drafts && { speculative: { ...drafts, acceptance } }) },
    guessed: { ...guessed, ...(drafts && { speculative: { acceptance } }) },
    notes,
    hasMetrics: !facts.isDynamoFrontend,
    unmodelled: facts.unmodelled?.map(({ what }) => what) ?? [],
    workers: [],
  };
}

function standInNote(dumpedName: string, { isDynamoFrontend, gpus }: Partial<PodFacts>): string | undefined {
  if (isDynamoFrontend)
    return `The pods of ${dumpedName} are Dynamo frontends, whose workers are not to be seen. A model server stands in for each, unseen by the analyzer.`;
  if (gpus === 0) return `The pods of ${dumpedName} ask for no GPU of their own, so they have no DCGM metrics here.`;
  if (gpus !== undefined || !/frontend/i.test(dumpedName)) return undefined;
  return assumed(
    `the pods of ${dumpedName} serve a model. By its name they may be frontends, such as Dynamo's, with no GPU or metrics of their own.`,
  );
}

/** Undefined where no such pod can exist. */
export const profileFor = (keys: JsonObject) => tryOut(keys)?.profile;
const canExist = (keys: JsonObject) => profileFor(keys) !== undefined;

/** Whether a run would warn that its servers cannot start, as it may where a model or a GPU is a guess. */
export const seemsUnableToStart = ({ fields, workers }: Hardware): boolean =>
  workers.some(({ hardware }) => seemsUnableToStart(hardware)) || tryOut(fields)?.exitsAtStart === true;

/** By the reader of scenarios itself. */
function tryOut({ dcgm: _, ...keys }: JsonObject) {
  const findings = new Findings('');
  const field = new Field(keys, { file: '', findings, locate: (path) => ({ file: '', field: describePath(path) }) });
  const parsed = parseMap(field, POD_HARDWARE);
  const hardware = parsed.whole && readPodHardware(field, parsed);
  if (!parsed.whole || !hardware) return undefined;
  return { profile: hardware.profile, exitsAtStart: warnOfExits(field, { ...hardware, server: parsed.whole.server }) };
}

/** What a backend's traffic should be in proportion to, where that is not its pods. */
export function decodingGpusOf({ fields, workers }: Hardware): number {
  const decode = workers.filter(({ name }) => listAt(fields, 'workers').includes(name));
  return sum(decode.map(({ pods, hardware }) => pods * Number(hardware.fields.gpusPerPod ?? 1)));
}
