import { SERVER_FLAVOURS } from '../../../mocks/exporters/servers/flavours.ts';
import { cacheFor } from '../../../mocks/server/profile.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { textAt } from '../../../platform/json.ts';
import { countOf } from '../../../platform/wording.ts';
import type { PodLife } from '../../model/container.ts';
import { impatientProbeOf } from '../../model/container.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import type { CommandLine } from '../cluster/command-line.ts';
import { isSpread } from '../cluster/pod-facts.ts';
import type { Declared } from '../cluster/pod-life.ts';
import { cannotDrain } from '../cluster/product-names.ts';
import { titleOf } from '../cluster/workloads.ts';
import type { Field } from '../document/field.ts';
import { fieldOf } from '../document/reads.ts';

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
  const isEstimated = !field.at('kvCacheTokens').isGiven;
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
    (field.at('maxContextTokens').isGiven || isDefault) &&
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
  if (field.at('profile').isGiven) return false;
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
