import { BLOCK_TOKENS } from '../../../mocks/server/prefix.ts';
import { isObject, type JsonObject, mergePatch } from '../../../platform/json.ts';
import { nearest } from '../../../platform/wording.ts';
import { type Field, valueInSubject } from '../document/field.ts';
import { type Argument, type CommandLine, placeOfWord } from './command-line.ts';
import { flagsOfProgram, mayMatter } from './known-flags.ts';

/** Something that affects traffic, and that no key of a backend can hold. */
export interface Unmodelled {
  /** It is the subject of the warning, so it has any value that is not secret. */
  readonly what: string;
  readonly why?: string | undefined;
  readonly field?: Field | undefined;
}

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

const draftCount: ReadValue = (value) => (/^[1-9]\d*$/.test(String(value)) ? Number(value) : undefined);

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
    'quantization -q',
    oneOf([/fp8$/, 'fp8'], [/fp4$/, 'fp4'], [/^(modelopt|compressed.tensors|None)$/, null]),
  ],
  ['dtype', 'dtype', oneOf([/^(auto|half|b?float16)$/, null])],
  ['prefixCaching', 'enable-prefix-caching NIM_ENABLE_KV_CACHE_REUSE', onOrOff(true)],
  ['prefixCaching', 'disable-radix-cache', onOrOff(false)],
  ['reserveFullPrompt', 'scheduler-reserve-full-isl', onOrOff(true)],
  ['drafter', 'spec-method spec-model speculative-model speculative-algorithm', oneOf([/^None$/, null], [/./, true])],
  ['draftTokens', 'spec-tokens num-speculative-tokens', draftCount],
  ['draftSteps', 'speculative-num-steps', draftCount],
  ['verifiedTokens', 'speculative-num-draft-tokens', draftCount],
  ['tensorParallel', 'tensor-parallel-size tp-size tp -tp NIM_TENSOR_PARALLEL_SIZE', count],
  ['engines', 'data-parallel-size dp-size dp -dp', count],
  ['pipeline', 'pipeline-parallel-size pp-size pp -pp NIM_PIPELINE_PARALLEL_SIZE', oneOf([/^1$/, null])],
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

/** Flags and variables that do nothing without one of these flags. */
const DEPENDENT: readonly [RegExp, string[]][] = [
  [/^(max-(cpu-)?lora|lora-|fully-sharded-loras)/, ['enable-lora']],
  [/^speculative-eagle/, ['speculative-algorithm']],
  [/^LMCACHE_/, ['kv-transfer-config', 'kv-offloading-size', 'connector']],
];

/** Within one engine, measured runs are predicted as well with these as without. Across engines they share out the weights. */
const EXPERT_PARALLEL = /^(enable-expert-parallel|-ep|expert-parallel-size|ep-size|ep)$/;

const NOT_SETTLED = 'the manifests do not settle its value';

/** Of a word that the program does not take. */
function whyUnknown(word: string, program: string | undefined): string | undefined {
  if (word.startsWith('$')) return NOT_SETTLED;
  const meant = nearest(word.replace(/^\W+|=.*/gs, ''), [...flagsOfProgram(program).keys()]);
  const advice = meant && `did you mean ${meant.startsWith('-') ? meant : `--${meant}`}?`;
  const cause = /^--?[a-z]/i.test(word) ? program === 'vllm' && 'vLLM is not known to have this flag' : 'it is no flag';
  return [cause, advice].filter(Boolean).join('; ') || undefined;
}

/** The variables that a server reads itself. One that only fills in an argument is judged there. */
function variablesRead({ variables, written }: CommandLine, mayBeNim: boolean): Argument[] {
  const command = JSON.stringify(written);
  const inArguments = new Set(command.replace(/echo .*?(\\n|;|&&)/g, '').match(/(?<=\$[({]?)\w+/g));
  const isRead = (name: string, value: string) =>
    /^[A-Z]/.test(name) &&
    (mayBeNim || !name.startsWith('NIM_')) &&
    (isSetting(name) || (mayMatter(name, value) && !inArguments.has(name)));
  return [...variables].flatMap(([name, value]) => (isRead(name, value) ? { word: name, name, value } : []));
}

const DRAFT_FLAGS = new Map([
  ['method', 'spec-method'],
  ['model', 'spec-model'],
  ['num_speculative_tokens', 'spec-tokens'],
]);
/** These choose the drafter, whose cost is a guess anyway. */
const DRAFTER_KEY = /^(prompt_lookup_(min|max)|draft_tensor_parallel_size|quantization|(code_)?revision)$/;

/** vLLM's `--speculative-config`, in JSON or key by key, as an argument for each key. Any other stays as it is. */
function splitDraftConfig(argument: Argument): Argument[] {
  if (argument.name !== 'speculative-config' && argument.name !== '-sc') return [argument];
  const [, dotted, given] = /^([\w-]+)=(.*)$/s.exec(String(argument.value)) ?? [];
  let config: unknown;
  try {
    config = dotted ? { [dotted.replaceAll('-', '_')]: given } : JSON.parse(String(argument.value));
  } catch {
    return [argument];
  }
  if (!isObject(config)) return [argument];
  return Object.entries(config)
    .filter(([key, value]) => value !== null && !DRAFTER_KEY.test(key))
    .map(([key, value]) => {
      const [name, text] = [DRAFT_FLAGS.get(key), typeof value === 'string' ? value : JSON.stringify(value)];
      return name ? { ...argument, name, value: text } : { ...argument, value: `${key}=${text}` };
    });
}

/** The backend's keys that a command line sets. `filesAt` gives a digest of what is mounted at a path. */
export function settingsOf(
  line: CommandLine,
  mayBeNim: boolean,
  filesAt: (path: string) => string | undefined,
): { settings: JsonObject; unmodelled: Unmodelled[] } {
  const { flags, program, strayFlags } = line;
  const remarkOn = ({ word, name, value }: Argument, why?: string): Unmodelled => {
    const isBare = value === true || word.startsWith('--no-');
    // A stray word may be a key that has lost its flag.
    const start =
      name || /^\W/.test(word) ? word.slice(0, 100) : `the argument${valueInSubject('', word).replace('=', ' ')}`;
    const what = start + (isBare ? '' : valueInSubject(word, value) + (filesAt(value) ?? ''));
    return { what, why, field: placeOfWord(line, word) };
  };
  const isSwitchedOff = (name: string) =>
    DEPENDENT.some(
      ([pattern, switches]) => pattern.test(name) && switches.every((each) => (flags.get(each) ?? 'false') === 'false'),
    );
  const isOneEngine = [...flags].every(([name, value]) => BY_NAME.get(name)?.key !== 'engines' || value === '1');
  const given: JsonObject = {};
  const setBy: Record<string, Argument> = {};
  const unmodelled: Unmodelled[] = [];
  for (const argument of [...variablesRead(line, mayBeNim), ...line.args.flatMap(splitDraftConfig)]) {
    const { word, name, value, fault } = argument;
    const setting = BY_NAME.get(name ?? '');
    const read = setting?.read(value);
    if (setting && read !== undefined) {
      given[setting.key] = read ?? undefined;
      setBy[setting.key] = argument;
    }
    const known = flagsOfProgram(program).get(name ?? '');
    const needsNoWarning = setting ? read !== undefined : known?.quiet.test(String(value));
    const isUntimed = known !== undefined && isOneEngine && EXPERT_PARALLEL.test(name ?? '');
    if ((needsNoWarning || isUntimed || isSwitchedOff(name ?? '')) && !fault) continue;
    const why = name === undefined ? whyUnknown(word, program) : String(value).includes('$') ? NOT_SETTLED : fault;
    unmodelled.push(remarkOn(argument, why));
  }
  for (const name of new Set(strayFlags.filter(isSetting)))
    unmodelled.push(remarkOn({ word: `--${name}`, value: true }, 'it does not reach the server'));
  const {
    kvCacheBlocks,
    blockTokens = BLOCK_TOKENS,
    drafter,
    draftTokens,
    draftSteps,
    verifiedTokens,
    ...keys
  } = given;
  const tokens = draftTokens ?? (drafter && (draftSteps ?? Number(verifiedTokens) - 1));
  if (tokens) keys.speculative = { tokens };
  else if (drafter)
    unmodelled.push(remarkOn(setBy.drafter as Argument, 'the manifests do not say how many tokens it drafts'));
  if (kvCacheBlocks) keys.kvCacheTokens = Number(kvCacheBlocks) * Number(blockTokens);
  else if (blockTokens !== BLOCK_TOKENS) unmodelled.push(remarkOn(setBy.blockTokens as Argument));
  // These ranks divide the GPUs of one engine, and add none.
  if (flags.has('enable-dp-attention')) keys.engines = undefined;
  return { settings: mergePatch({}, keys) as JsonObject, unmodelled };
}
