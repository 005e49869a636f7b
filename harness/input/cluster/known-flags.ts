import { getOrAdd } from '../../../platform/grouping.ts';

/**
 * The flags of one program. `name` is a switch, `name=` takes a value and `name+` takes several.
 * A flag that is in none of the lists is not modelled either.
 */
interface FlagLists {
  /** By `server-flags.ts`, `pod-facts.ts` or `pod-life.ts`, which judge the value. */
  readonly simulated: string;
  /** To the timing of text generation, and to the metrics that a run serves. */
  readonly harmless: string;
  /**
   * Not modelled, except at their usual value: `scheduling-policy=fcfs` warns of any policy but that one. A switch warns
   * when it is on, or if it is marked as in `async-scheduling!`, when it is off.
   */
  readonly others: string;
}

/** Releases 0.10.2, as its own parser lists them, to 0.31, and the flags of earlier ones that are still seen. */
const VLLM: FlagLists = {
  simulated: `model= served-model-name+ host= port= max-num-seqs= max-num-batched-tokens= max-model-len= block-size=
    gpu-memory-utilization= num-gpu-blocks-override= kv-cache-dtype= quantization= -q= dtype= enable-prefix-caching
    tensor-parallel-size= -tp= data-parallel-size= -dp= pipeline-parallel-size= -pp= shutdown-timeout=
    scheduler-reserve-full-isl spec-method= spec-model= spec-tokens= speculative-model= num-speculative-tokens=`,
  harmless: `api-server-count= -asc= api-key+ hf-token+ root-path= allow-credentials allowed-origins= allowed-methods=
    allowed-headers= ssl-keyfile= ssl-certfile= ssl-ca-certs= ssl-cert-reqs= ssl-ciphers= enable-ssl-refresh
    h11-max-incomplete-event-size= h11-max-header-count= enable-request-id-headers disable-fastapi-docs enable-offline-docs
    enable-prompt-tokens-details enable-server-load-tracking enable-force-include-usage enable-tokenizer-info-endpoint
    enable-per-request-metrics return-tokens-as-token-ids fingerprint-mode= fingerprint-value= max-logprobs= logprobs-mode=

    uvicorn-log-level= log-level= log-config-file= logging-config= max-log-len= log-error-stack enable-log-requests
    disable-log-requests enable-log-outputs enable-log-deltas disable-uvicorn-access-log disable-access-log-for-endpoints=
    aggregate-engine-logging enable-logging-iteration-details otlp-traces-endpoint= show-hidden-metrics-for-version=
    kv-cache-metrics kv-cache-metrics-sample= cudagraph-metrics enable-mfu-metrics per-request-spec-decode-metrics=
    jit-monitor-verbose kv-events-config= fail-on-environ-validation eplb-log-balancedness
    ngram-prompt-lookup-max= ngram-prompt-lookup-min= speculative-draft-tensor-parallel-size= speculative-model-quantization=

    chat-template= chat-template-content-format= trust-request-chat-template default-chat-template-kwargs= response-role=
    enable-auto-tool-choice exclude-tools-when-tool-choice-none tool-call-parser= tool-parser-plugin= tool-server=
    enable-reasoning reasoning-parser= reasoning-parser-plugin= reasoning-config= structured-outputs-config= cohere-format=
    cohere-is-reasoning-model guided-decoding-backend= guided-decoding-disable-fallback guided-decoding-disable-any-whitespace
    guided-decoding-disable-additional-properties logits-processor-pattern= generation-config= seed=

    revision= code-revision= tokenizer= tokenizer-revision= trust-remote-code config-format= download-dir= ignore-patterns+
    model-loader-extra-config= safetensors-load-strategy= safetensors-prefetch-num-threads= safetensors-prefetch-block-size=
    use-tqdm-on-load pt-load-map-location= max-parallel-loading-workers= allow-deprecated-quantization enable-ep-weight-filter
    enable-sleep-mode sleep-mode-backend= sleep-mode-offload-cudagraph sleep-preserve-parameter-names+ swap-space=
    prefix-caching-hash-algo= calculate-kv-scales disable-cascade-attn use-v2-block-manager max-seq-len-to-capture=

    master-addr= master-port= nnodes= -n= node-rank= -r= data-parallel-address= -dpa= data-parallel-rpc-port= -dpp=
    data-parallel-backend= -dpb= data-parallel-supervisor-port= dp-supervisor-probe-interval-s= dp-supervisor-probe-timeout-s=
    dp-supervisor-probe-failure-threshold= distributed-timeout-seconds= cpu-distributed-timeout-seconds= renderer-num-workers=

    limit-mm-per-prompt= language-model-only allowed-local-media-path= allowed-media-domains+ media-io-kwargs=
    interleave-mm-strings skip-mm-profiling enable-mm-embeds enable-prompt-embeds disable-chunked-mm-input mm-processor-kwargs=
    mm-processor-cache-gb= mm-processor-cache-type= disable-mm-preprocessor-cache mm-shm-cache-max-object-size-mb=
    mm-hasher-algorithm= mm-encoder-tp-mode= enable-multimodal-encoder-data-parallel mm-encoder-attn-backend=
    mm-encoder-attn-dtype= mm-encoder-fp8-scale-path= mm-encoder-fp8-scale-save-path= mm-encoder-fp8-scale-save-margin=
    mm-tensor-ipc= mm-processor-device= mm-device-do-normalize enable-mm-processor-stats video-pruning-rate=
    video-pruning-method= pooler-config= override-pooler-config= enable-flash-late-interaction`,
  others: `help -h config= headless uds= middleware= disable-log-stats tokens-only disable-frontend-multiprocessing
    skip-tokenizer-init tokenizer-mode=auto|hf|mistral|deepseek.* runner=auto|generate task=auto|generate convert=auto|none
    load-format=(?!bitsandbytes|gguf|dummy).* override-generation-config=(?!.*max_new_tokens).* model-impl=auto|vllm
    hf-overrides= hf-config-path= model-class-overrides= model-weights= rope-scaling= rope-theta= quantization-config=
    device=auto|cuda device-ids= io-processor-plugin= logits-processors+ mm-encoder-only mm-ipc-gpu-memory-gb=0
    collect-detailed-traces+ custom-histogram-buckets= enable-layerwise-nvtx-tracing profiler-config= jit-monitor-mode=warn
    enable-trace-replay enable-return-routed-experts return-sampling-mask aux-output-config= use-fp64-gumbel

    enable-chunked-prefill! async-scheduling! scheduling-policy=fcfs scheduler-cls= watermark=0
    max-num-partial-prefills=1 max-long-partial-prefills=1 long-prefill-token-threshold=0 long-prefill-token-threshold-adaptive
    prefill-schedule-interval=1 max-num-scheduled-tokens= max-num-active-seqs= max-num-queued-reqs= max-num-queued-tokens=
    stream-interval=1 scheduler-delay-factor=0 num-scheduler-steps=1 num-lookahead-slots=0 preemption-mode=recompute
    disable-async-output-proc speculative-config= -sc= speculative-disable-by-batch-size= speculative-max-model-len=
    diffusion-config= watermark-config= engram-config= watchdog-config= additional-config=

    enforce-eager compilation-config= -cc= -O=[23] optimization-level=[23] performance-mode=balanced cuda-graph-sizes+
    cudagraph-capture-sizes+ max-cudagraph-capture-size= attention-backend= attention-config= -ac= override-attention-dtype=
    kernel-config= ir-op-priority= moe-backend=auto linear-backend=auto sparse-indexer-topk-backend=auto monokernel
    enable-flashinfer-autotune! gdn-prefill-backend= kda-prefill-backend=auto kda-decode-backend=auto enable-cumem-allocator

    kv-cache-memory-bytes= kv-cache-dtype-skip-layers+ kv-transfer-config= kv-offloading-size= kv-offloading-backend=native
    kv-sharing-fast-prefill enable-extensible-kv-cache disable-hybrid-kv-cache-manager disable-sliding-window swa-bounded-replay
    prefix-cache-retention-interval= prefix-match-unit= ec-transfer-config= ec-manager-config= cpu-offload-gb=0
    cpu-offload-params+ offload-backend=auto offload-group-size=0 offload-num-in-group=1 offload-prefetch-step=1 offload-params+
    mamba-cache-dtype=auto mamba-ssm-cache-dtype=auto mamba-block-size= mamba-cache-mode= mamba-config= mamba-backend=
    mamba-ssu-algorithm= mamba-cache-philox-rounds= enable-mamba-cache-stochastic-rounding enable-mamba-shared-prefix-checkpoint
    use-replayssm replayssm-buffer-len=

    distributed-executor-backend=mp|uni|ray worker-cls=auto worker-extension-cls= ray-workers-use-nsight disable-custom-all-reduce
    decode-context-parallel-size=1 -dcp=1 prefill-context-parallel-size=1 -pcp=1 dcp-comm-backend= dcp-q-replicate
    dcp-kv-cache-interleave-size=1 cp-kv-cache-interleave-size=1 data-parallel-rank= -dpn= data-parallel-start-rank=0 -dpr=0
    data-parallel-size-local= -dpl= data-parallel-hybrid-lb -dph data-parallel-external-lb -dpe
    data-parallel-multi-port-external-lb disable-nccl-for-dp-synchronization dp-sync-interval= enable-expert-parallel -ep
    all2all-backend=allgather_reducescatter enable-eplb eplb-config= eplb-window-size= eplb-step-interval= num-redundant-experts=0
    expert-placement-strategy=linear enable-elastic-ep elastic-ep-max-dp-size= enable-dbo ubatch-size=0 enable-hc-sp
    dbo-decode-token-threshold= dbo-prefill-token-threshold= enable-batch-sharded-sampling numa-bind numa-bind-nodes+
    numa-bind-cpus+ enable-shm-tensor-arena shm-tensor-arena-slots= shm-tensor-arena-slot-mb= enable-fault-tolerance
    fault-tolerance-config= weight-transfer-config= enable-nccl-comm-suspend checkpoint-prepare-on-startup

    enable-lora lora-modules+ max-loras=1 max-lora-rank=16 max-cpu-loras= lora-dtype=auto lora-extra-vocab-size=256
    enable-lora-bias fully-sharded-loras default-mm-loras= lora-target-modules+ enable-tower-connector-lora
    specialize-active-lora enable-mixed-moe-lora-format enable-moe-shared-loras max-lora-cls-labels=`,
};

const SGLANG: FlagLists = {
  simulated: `model-path= model= served-model-name= host= port= enable-metrics max-running-requests= chunked-prefill-size=
    context-length= mem-fraction-static= max-total-tokens= page-size= max-queued-requests= kv-cache-dtype= quantization= dtype=
    disable-radix-cache tensor-parallel-size= tp-size= tp= data-parallel-size= dp-size= dp= pipeline-parallel-size= pp-size= pp=
    speculative-algorithm= speculative-num-steps= speculative-num-draft-tokens=`,
  harmless: `tokenizer-path= tokenizer-worker-num= revision= trust-remote-code download-dir= model-loader-extra-config=
    api-key= admin-api-key= fastapi-root-path= ssl-keyfile= ssl-certfile= ssl-ca-certs= random-seed= sleep-on-idle
    log-level= log-level-http= log-requests log-requests-level= decode-log-interval= show-time-cost crash-dump-folder=
    enable-cache-report enable-request-time-stats-logging enable-trace otlp-traces-endpoint= kv-events-config=
    chat-template= completion-template= tool-call-parser= reasoning-parser= grammar-backend= sampling-defaults=
    enable-multimodal nccl-port= dist-init-addr= dist-timeout= nnodes= node-rank= watchdog-timeout= soft-watchdog-timeout=
    disaggregation-transfer-backend= disaggregation-bootstrap-port= disaggregation-ib-device=
    speculative-draft-model-path= speculative-draft-model= speculative-draft-model-revision= speculative-token-map=
    speculative-draft-model-quantization= speculative-accept-threshold-single= speculative-accept-threshold-acc=`,
  others: `load-format=(?!bitsandbytes|gguf|dummy).* tokenizer-mode=auto skip-tokenizer-init model-impl=auto|sglang device=cuda
    schedule-policy=fcfs schedule-conservativeness=1 max-prefill-tokens=16384 radix-eviction-policy=lru stream-interval=1
    disaggregation-mode=null expert-parallel-size=1 ep-size=1 ep=1 base-gpu-id=0 gpu-id-step=1 speculative-eagle-topk=1
    enable-dp-attention`,
};

/** Of a frontend, and what a worker takes beside its engine's. */
const DYNAMO: FlagLists = {
  simulated: 'router-mode=',
  harmless: `http-host= http-port= namespace= namespace-prefix= endpoint= model-name= model-path= discovery-backend= store-kv=
    event-plane= dump-config-to= trust-remote-code tls-cert-path= tls-key-path= enable-anthropic-api router-reset-states
    dyn-tool-call-parser= dyn-reasoning-parser= custom-jinja-template= exclude-tools-when-tool-choice-none
    is-prefill-worker is-decode-worker disaggregation-mode= skip-tokenizer-init`,
  others: `connector+nixl|none|null kv-transfer-config=(?!.*(Multi|LMCache)).*"NixlConnector".* request-plane=tcp|nats|http
    migration-limit=0 kv-cache-block-size=16 kv-overlap-score-weight=1 router-kv-overlap-score-weight=1 router-temperature=0
    kv-events! router-kv-events! dyn-chat-processor=dynamo metrics-prefix=dynamo_frontend`,
};

/** KServe's Hugging Face server runs vLLM, and takes these too. */
const KSERVE: FlagLists = {
  simulated: 'model-id= model-dir= model-name=',
  harmless: 'model-revision= http-port= grpc-port= enable-docs-url= access-log-format= enable-latency-logging=',
  others: 'backend=auto|vllm task=auto|generate|text_generation',
};

interface KnownFlag {
  readonly takes: 'nothing' | 'one' | 'several';
  /** The values with which it needs no warning of its own. A switch is `true`, or `false` in its `--no-` form. */
  readonly quiet: RegExp;
}

export type KnownFlags = ReadonlyMap<string, KnownFlag>;

const ANY = /(?:)/;
/** With these, a value is as good as not given. */
const UNSET = 'None|\\{\\}|';

function entriesOf(list: string, acceptsAny: boolean): [string, KnownFlag][] {
  return list.split(/\s+/).map((entry) => {
    const [, name = '', mark = '', values] = /^([\w-]+)([=+!]?)(.*)$/.exec(entry) ?? [];
    const takes = mark === '=' ? 'one' : mark === '+' ? 'several' : 'nothing';
    const usual = takes === 'nothing' ? String(mark === '!') : `(${values})(\\.0+)?|${UNSET}`;
    return [name, { takes, quiet: acceptsAny ? ANY : new RegExp(`^(${usual})$`, 's') }];
  });
}

const flagsIn = ({ simulated, harmless, others }: FlagLists) => [
  ...entriesOf(`${simulated} ${harmless}`, true),
  ...entriesOf(others, false),
];

const PROGRAMS = {
  vllm: [VLLM],
  sglang: [SGLANG],
  huggingfaceserver: [VLLM, KSERVE],
  'dynamo.frontend': [DYNAMO],
  'dynamo.vllm': [VLLM, DYNAMO],
  'dynamo.sglang': [SGLANG, DYNAMO],
};
const tables = new Map<string | undefined, KnownFlags>();

/** By name, without the `--`. A program that is not known, such as a NIM's, may be either engine. */
export function flagsOfProgram(program: string | undefined): KnownFlags {
  const lists = PROGRAMS[program as keyof typeof PROGRAMS] ?? [SGLANG, VLLM];
  return getOrAdd(tables, program, () => new Map(lists.flatMap(flagsIn)));
}

const anyOf = (names: string) => new RegExp(`^(${names.replace(/\s+/g, '|')})$`, 's');

/** The variables by which engines and the libraries under them are set up. No other can reach a server. */
const ENGINE_VARIABLE = anyOf(`(VLLM|SGLANG|SGL|DYN|NIM|LMCACHE|KVBM)_.* NCCL_(P2P|SHM|ALGO|PROTO|NVLS|.*CHANNELS).*
  CUDA_(LAUNCH_BLOCKING|MPS_.*_(PERCENTAGE|LIMIT)) TORCH(DYNAMO|_COMPILE)_DISABLE PYTORCH_NO_CUDA_MEMORY_CACHING`);

/** As `NAME=value`. Most say where something is, how to log, or what to do at start-up. Those of shutdown are simulated. */
const HARMLESS_VARIABLE =
  anyOf(`\\w*_(PORTS?|ID|PATH|DIR|ROOT|FOLDER|HOST|IP|ADDR|URL|KEY|TOKEN|PARSER|TEMPLATE|VERSION)=.*
  (\\w*_)?(LOG|LOGS|LOGGING|OTEL|SSL|TLS|PROXY|TELEMETRY|TOOL|DOWNLOAD|REPOSITORY|TRUST|MEDIA|AUDIO|VIDEO|IMAGE|MM)(_\\w*)?=.*
  VLLM_(NO_USAGE_STATS|DO_NOT_TRACK|USAGE_\\w*|BUILD_\\w*|USE_MODELSCOPE|ASSETS_CACHE|WORKER_MULTIPROC_METHOD|ADDITIONAL_ARGS)=.*
  VLLM_(ALLOW_(LONG_MAX_MODEL_LEN|RUNTIME_LORA_UPDATING|INSECURE_SERIALIZATION)|SKIP_P2P_CHECK|DISABLE_COMPILE_CACHE)=.*
  VLLM_((ENGINE_READY|RPC)_TIMEOUT\\w*|HTTP_TIMEOUT_KEEP_ALIVE|SERVER_DEV_MODE|API_SERVER_COUNT|ENABLE_CUDA_COMPATIBILITY|KV_EVENTS_\\w*)=.*
  VLLM_(ENABLE_RESPONSES_API_STORE|XGRAMMAR_CACHE_MB|PROCESS_NAME_PREFIX|SLEEP_WHEN_IDLE|SKIP_WARMUP|(CPU|ROCM|XLA|TPU|XPU)_\\w*)=.*
  VLLM_\\w*_TIMEOUT_S(ECONDS)?=([6-9]\\d|\\d{3,}) VLLM_(USE_V1|ENABLE_V1_MULTIPROCESSING)=1 VLLM_TARGET_DEVICE=cuda VLLM_DP_SIZE=1
  (VLLM_(TRACE_FUNCTION|BATCH_INVARIANT|MLA_DISABLE)|\\w*_DISABLE|CUDA_LAUNCH_BLOCKING|NIM_DISABLE_\\w*)=(0|[Ff]alse|)
  SGLANG_(USE_MODELSCOPE|ALLOW_OVERWRITE_LONGER_CONTEXT_LEN)=.* LMCACHE_USE_EXPERIMENTAL=.*
  DYN_(NAMESPACE\\w*|COMPONENT|PARENT_DGD_\\w*|DISCOVERY_BACKEND|STORE_KV|(REQUEST|EVENT)_PLANE|SYSTEM_\\w*|HEALTH_CHECK_\\w*)=.*
  SGL_FORCE_SHUTDOWN=.* SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION=.* DYN_HTTP_GRACEFUL_SHUTDOWN_TIMEOUT_SECS=.*
  NIM_((SERVED_)?MODEL_(NAME|SOURCE)|PASSTHROUGH_ARGS|GUIDED_DECODING_BACKEND)=.*`);

/** These choose kernels, though their names end as harmless ones do. */
const KERNEL_VARIABLE = /^VLLM_(FLASH_ATTN_VERSION|TUNED_CONFIG_FOLDER)$/;

export const mayMatter = (name: string, value: string) =>
  ENGINE_VARIABLE.test(name) && (KERNEL_VARIABLE.test(name) || !HARMLESS_VARIABLE.test(`${name}=${value}`));
