import { BLOCK_TOKENS } from '../../../mocks/server/prefix.ts';
import { type JsonObject, mergePatch } from '../../../platform/json.ts';
import type { CommandLine } from './command-line.ts';

/** Undefined for a value that cannot be modelled, and null for one that leaves the default. */
type ReadValue = (value: string | true) => unknown;

const SUFFIXES: Readonly<Record<string, number>> = { '': 1, k: 1e3, K: 2 ** 10, m: 1e6, M: 2 ** 20 };

const count: ReadValue = (value) => {
  const [, digits, suffix = ''] = /^(\d*\.?\d+)([kKmM]?)$/.exec(String(value)) ?? [];
  return digits ? Number(digits) * (SUFFIXES[suffix] as number) : undefined;
};
const oneOf =
  (...cases: [RegExp, unknown][]): ReadValue =>
  (value) =>
    cases.find(([pattern]) => pattern.test(String(value)))?.[1];
const onOrOff = (isOn: boolean) => oneOf([/^(true|1|yes)$/i, isOn], [/^(false|0|no)$/i, !isOn]);

/** Each key that a run takes from a server, the flags of vLLM and SGLang and the variables of NIM that set it, and how. */
const SETTINGS: readonly (readonly [key: string, names: string, read: ReadValue])[] = [
  ['maxRunning', 'max-num-seqs max-running-requests NIM_MAX_NUM_SEQS NIM_MAX_BATCH_SIZE', count],
  ['maxStepTokens', 'max-num-batched-tokens chunked-prefill-size NIM_MAX_NUM_BATCHED_TOKENS', count],
  [
    'maxContextTokens',
    'max-model-len context-length NIM_MAX_MODEL_LEN',
    (value) => (/^(-1|auto)$/.test(String(value)) ? null : count(value)),
  ],
  ['gpuMemoryFraction', 'gpu-memory-utilization mem-fraction-static NIM_KVCACHE_PERCENT', count],
  ['kvCacheTokens', 'max-total-tokens', count],
  ['kvCacheBlocks', 'num-gpu-blocks-override', count],
  ['blockTokens', 'block-size page-size', count],
  ['maxQueued', 'max-queued-requests', count],
  ['kvCachePrecision', 'kv-cache-dtype', oneOf([/^fp8/, 'fp8'], [/^(bf16|bfloat16)$/, 'bf16'], [/^auto$/, null])],
  [
    'precision',
    'quantization q',
    oneOf([/fp8$/, 'fp8'], [/fp4$/, 'fp4'], [/^(modelopt|compressed.tensors|None)$/, null]),
  ],
  ['dtype', 'dtype', oneOf([/^(auto|half|b?float16)$/, null])],
  ['prefixCaching', 'enable-prefix-caching NIM_ENABLE_KV_CACHE_REUSE', onOrOff(true)],
  ['prefixCaching', 'no-enable-prefix-caching disable-radix-cache', onOrOff(false)],
  ['tensorParallel', 'tensor-parallel-size tp-size tp NIM_TENSOR_PARALLEL_SIZE', count],
  ['engines', 'data-parallel-size dp-size dp', count],
  ['pipeline', 'pipeline-parallel-size pp-size pp NIM_PIPELINE_PARALLEL_SIZE', oneOf([/^1$/, null])],
  [
    'router',
    'router-mode DYN_ROUTER_MODE',
    oneOf([/^round.robin$/, 'round-robin'], [/^least.loaded$/, 'least-loaded'], [/^kv$/, 'kv']),
  ],
];

const BY_NAME = new Map(
  SETTINGS.flatMap(([key, names, read]) => names.split(' ').map((name) => [name, { key, read }] as const)),
);

export const isSetting = (name: string) => BY_NAME.has(name);

/** The engines take the start of a flag for the whole, as in `--gpu-memory-util`. */
function settingNamed(name: string) {
  const longer = name.includes('-') ? [...BY_NAME.keys()].filter((known) => known.startsWith(name)) : [];
  return (
    BY_NAME.get(name) ?? (longer.length === 1 && !HARMLESS.test(name) ? BY_NAME.get(longer[0] as string) : undefined)
  );
}

/** Flags that do not affect timing. Any other that is not modelled is named, since engines gain flags with each release. */
const HARMLESS = new RegExp(
  `^(${`model model-path model-tag served-model-name tokenizer.* revision code-revision download-dir load-format
  model-loader-extra-config trust-remote-code host port http-port http-host uds root-path api-key hf-token ssl-.* allow.* seed
  random-seed chat-template.* .*tool-call-parser enable-auto-tool-choice .*reasoning-parser response-role generation-config
  (no-)?(en|dis)able-(log-(requests|outputs)|uvicorn-access-log|fastapi-docs|request-id-headers|prompt-tokens-details|access-log.*)
  enable-(metrics|cache-report|chunked-prefill|server-load-tracking|force-include-usage) (uvicorn-)?log-level log-requests max-log-len
  otlp-traces-endpoint config-format swap-space distributed-executor-backend kv-events-config
  disaggregation-(transfer-backend|bootstrap-port) connector (dist-init|master)-addr nnodes node-rank watchdog-timeout
  skip-tokenizer-init prefix-caching-hash-algo`.replace(/\s+/g, '|')})$`,
);

/** A Dynamo graph gives its workers these roles. Anywhere else, a pod is run as a whole server. */
const ROLE = /^(is-(prefill|decode)-worker|disaggregation-mode)$/;

const UNKNOWN_ARGUMENTS = 'arguments whose values the manifests do not settle';

const TIMING_VARIABLES =
  /^(VLLM_(ATTENTION_BACKEND|USE_(FLASHINFER.*|DEEP_GEMM|TRTLLM.*)|ALL2ALL_BACKEND|BATCH_INVARIANT|TRACE_FUNCTION)|LMCACHE_(LOCAL_CPU|CONFIG_FILE)|CUDA_(LAUNCH_BLOCKING|MPS_ACTIVE_THREAD_PERCENTAGE))$/;
/** A NIM is set up by variables, so any other of its own is named, as a flag is. */
const HARMLESS_TO_NIM =
  /^NIM_((SERVED_)?MODEL_(NAME|PATH|SOURCE)|PASSTHROUGH_ARGS|.*(PORT|PATH|DIR|HOST|URL|KEY|TOKEN|PARSER|TEMPLATE|TRUST.*)|.*(LOG|OTEL|SSL|PROXY|TELEMETRY|TOOL|DOWNLOAD|REPOSITORY).*)$/;

/** The backend's keys that a command line sets, and the names, never the values, of what no key can hold. */
export function settingsOf(
  { flags, variables, program, strayFlags }: CommandLine,
  mayBeNim: boolean,
): { settings: JsonObject; unmodelled: string[] } {
  const given: JsonObject = {};
  const unmodelled = [...variables.keys()].filter((name) => TIMING_VARIABLES.test(name));
  if (variables.get('VLLM_USE_V1') === '0') unmodelled.push('VLLM_USE_V1=0');
  const isRead = (name: string) =>
    name.startsWith('NIM_') ? mayBeNim && !HARMLESS_TO_NIM.test(name) : name.startsWith('DYN_') && isSetting(name);
  const isHarmless = (name: string) => HARMLESS.test(name) || (ROLE.test(name) && program?.startsWith('dynamo'));
  const shownAs: Record<string, string> = {};
  for (const [name, value] of [...[...variables].filter(([name]) => isRead(name)), ...flags]) {
    const setting = settingNamed(name);
    const read = setting?.read(value);
    const shown = name.startsWith('$') ? UNKNOWN_ARGUMENTS : flags.has(name) ? `--${name}` : name;
    if (setting && read !== undefined) [given[setting.key], shownAs[setting.key]] = [read ?? undefined, shown];
    else if (String(value).startsWith('$') && setting) unmodelled.push(`${shown}, whose value is not in the manifests`);
    else if (setting || !isHarmless(name)) unmodelled.push(shown.slice(0, 60));
  }
  for (const name of strayFlags.filter(isSetting)) unmodelled.push(`--${name}, which does not reach the server`);
  const { kvCacheBlocks, blockTokens = BLOCK_TOKENS, ...settings } = given;
  if (kvCacheBlocks) settings.kvCacheTokens = Number(kvCacheBlocks) * Number(blockTokens);
  else if (blockTokens !== BLOCK_TOKENS) unmodelled.push(shownAs.blockTokens as string);
  // These ranks divide the GPUs of one engine, and add none.
  if (flags.has('enable-dp-attention')) settings.engines = undefined;
  return { settings: mergePatch({}, settings) as JsonObject, unmodelled: [...new Set(unmodelled)] };
}
