import { existsSync } from 'node:fs';
import { basename, dirname, join, parse as parsePath, resolve } from 'node:path';
import type { Layers, ModelSpec } from '../../../../mocks/server/models.ts';
import { isObject, type JsonObject } from '../../../../platform/json.ts';
import { refusal } from '../../../../platform/problems.ts';
import { readTextFile } from '../../../../platform/text-file.ts';
import { type Field, unlocated } from '../../document/field.ts';
import type { Findings } from '../../document/findings.ts';
import { parse } from '../../document/parse.ts';
import { readDocuments } from '../../document/yaml-text.ts';
import { type Block, headsOf, KeyError } from './model-blocks.ts';
import { FAMILIES, type Family } from './model-families.ts';
import { CONFIG, type Config, isUnknownShape, SYNONYMS } from './model-keys.ts';

const ADVICE = 'measure your server, and make a profile with weighbridge calibrate';
/** These files can list every matrix of a large mixture. */
const MAX_CONFIG_BYTES = 16 * 2 ** 20;
/** The parser that knows lines is too slow for a longer one. */
const MAX_LOCATED_LENGTH = 2 ** 17;

function readCheckpointFile(file: string, findings: Findings): Field | undefined {
  const text = readTextFile(file, MAX_CONFIG_BYTES);
  if (text.length <= MAX_LOCATED_LENGTH) return readDocuments(text, file, findings)[0];
  try {
    return unlocated(JSON.parse(text), findings, file);
  } catch {
    throw refusal(file, 'is not valid JSON');
  }
}

export const QUANTISATION_FILE = 'hf_quant_config.json';

type Quantisation = Pick<ModelSpec, 'precision' | 'hasBlockScales' | 'kvCachePrecision'>;

const itemsOf = (map: Field) => map.keys().map((key) => map.at(key));
const bitsIn = (method: string) => Number(/[48]/.exec(method)?.[0]);

/** NVIDIA's checkpoints keep theirs in a file beside config.json. */
function besideConfig({ origin: { file, findings } }: Field): Field | undefined {
  const path = join(dirname(file), QUANTISATION_FILE);
  if (!existsSync(path)) return undefined;
  const root = readCheckpointFile(findings.willRead(path), findings);
  const field = root?.has('quantization') ? root.at('quantization') : root;
  if (field?.keys().some((key) => key.endsWith('quant_algo'))) return field;
  findings.add({ file: path, message: 'has no quant_algo, so it is not a hf_quant_config.json' });
  return undefined;
}

/** Where parts differ, the narrowest counts: that is the feed-forward blocks, which are most of the weights. */
function weightsIn(field: Field): Quantisation & { isMixed?: boolean } {
  const groups = itemsOf(field.at('config_groups')).map((group) => group.at('weights'));
  const method = field.at('quant_algo').text ?? field.at('quant_method').text;
  // Such a checkpoint quantises only its cache.
  if (groups.length === 0 && (method === undefined || /^(modelopt|compressed.tensors)$/.test(method))) return {};
  const methods = [
    method ?? 'unnamed',
    ...itemsOf(field.at('quantized_layers')).flatMap((each) => each.at('quant_algo').text ?? []),
  ];
  const stated = [field.at('bits'), ...groups.map((group) => group.at('num_bits'))].map(({ value }) => Number(value));
  const widths = new Set([...stated, ...[...new Set(methods)].map(bitsIn)].filter((width) => width > 0));
  const bits = Math.min(...widths, field.at('load_in_4bit').value ? 4 : 8);
  const precision = bits <= 4 ? 'fp4' : 'fp8';
  if (!methods.some((each) => /fp[48]/i.test(each)) && !groups.some((group) => group.at('type').text === 'float')) {
    const message = `${field.origin.file}: ${bits}-bit ${methods[0]} weights are not modelled, and are timed as ${precision}; ${ADVICE}`;
    field.note('not-modelled', message, 'warning');
  }
  const hasBlockScales =
    field.has('weight_block_size') || groups.some((group) => group.at('strategy').text === 'block');
  return { precision, hasBlockScales, isMixed: widths.size > 1 || method === 'MIXED_PRECISION' };
}

function hasNarrowCache(field: Field): boolean {
  const scheme = field.at('kv_cache_scheme');
  return (
    Number(scheme.at('num_bits').value) <= 8 || bitsIn(scheme.text ?? field.at('kv_cache_quant_algo').text ?? '') > 0
  );
}

/** A mixture in FP4 has all but its experts timed in 16 bits, so only other models can seem faster than they are. */
function noteMixedPrecision(root: Field, precision: Quantisation['precision'], hasExperts: boolean): void {
  const start = `${root.origin.file}: its weights are of several precisions`;
  const risk = `all are timed as ${precision}, so it may be slower and have less cache than in a run; ${ADVICE}`;
  if (hasExperts && precision === 'fp4')
    root.note('mixed-precision', `${start}; its experts are timed as fp4, and the rest as bf16`);
  else root.note('mixed-precision', `${start}; ${risk}`, 'warning');
}

/** As a checkpoint is published. `text` is its language model's part of config.json. */
function quantisationOf(root: Field, text: Field, hasExperts: boolean): Quantisation {
  const places = [root.at('quantization_config'), text.at('quantization_config'), besideConfig(root)];
  const fields = places.filter((field): field is Field => field?.isGiven === true);
  const { isMixed, ...weights } = fields.reduce<ReturnType<typeof weightsIn>>(
    (found, field) => (found.precision ? found : weightsIn(field)),
    {},
  );
  const precision = text.at('expert_dtype').text === 'fp4' ? 'fp4' : weights.precision;
  if (isMixed || precision !== (weights.precision ?? precision)) noteMixedPrecision(root, precision, hasExperts);
  return {
    ...weights,
    ...(precision && { precision }),
    ...(fields.some(hasNarrowCache) && { kvCachePrecision: 'fp8' }),
  };
}

/** Each kind once, with its count, and without the sizes that are the model's own. */
function kindsOf(blocks: readonly Block[], sizes: JsonObject): Layers[] {
  const counted = new Map<string, Layers>();
  for (const kind of blocks.flatMap((block) => block.kinds ?? [])) {
    const id = JSON.stringify(kind);
    const own = Object.fromEntries(Object.entries(kind).filter(([key, value]) => sizes[key] !== value));
    counted.set(id, { kind: kind.kind, layers: (counted.get(id)?.layers ?? 0) + 1, ...own } as Layers);
  }
  return [...counted.values()];
}

function shapeOf(config: Config, family: Family) {
  const { num_hidden_layers: length, hidden_size: hiddenSize, vocab_size: vocabulary } = config;
  const blocks = Array.from({ length }, (_, layer) => family.layer(config, layer)).flat();
  const total = (key: 'parameters' | 'expertParameters') => blocks.reduce((sum, block) => sum + (block[key] ?? 0), 0);
  const { sizes } = headsOf(config);
  const kinds = kindsOf(blocks, sizes);
  if (kinds.every((kind) => 'stateSize' in kind))
    throw new KeyError('num_hidden_layers', 'a model with no attention is not modelled');
  // Some families call each block a layer.
  const layers = Math.ceil(blocks.length / 2);
  const tiesEmbeddings = config.tie_word_embeddings === true;
  const normsAndTables = (blocks.length + 1 + (tiesEmbeddings ? 1 : 2) * vocabulary) * hiddenSize;
  const experts = {
    count: config.num_experts ?? 0,
    perToken: config.num_experts_per_tok ?? 0,
    layers: blocks.filter((block) => block.expertParameters).length,
    parameters: total('expertParameters'),
  };
  return {
    parameters: total('parameters') + experts.parameters + normsAndTables,
    layers,
    hiddenSize,
    vocabulary,
    tiesEmbeddings,
    ...sizes,
    ...(experts.layers > 0 && { experts }),
    ...(JSON.stringify(kinds) !== JSON.stringify([{ kind: 'full', layers }]) && { kinds }),
  };
}

/** The name by which this file knows a key. */
const spellingOf = (text: Field, key: string) =>
  [key, ...(SYNONYMS[key as keyof Config] ?? [])].find((name) => text.at(name).value) ?? key;

function configOf(root: Field, text: Field, { defaults }: Family): Config | undefined {
  const given = text.value as JsonObject;
  const unknown = Object.keys(given).filter((key) => isUnknownShape(key, given[key]));
  for (const key of unknown) text.at(key).report(`may change the model's shape, and is not modelled; ${ADVICE}`);
  const implied = {
    tie_word_embeddings: root.at('tie_word_embeddings').value,
    num_hidden_layers: text.items('layers_block_type').length || undefined,
  };
  const renamed = Object.keys(SYNONYMS).flatMap((key) => {
    const value = given[spellingOf(text, key)];
    return value ? [[key, value]] : [];
  });
  const config = parse(text.holding({ ...implied, ...defaults, ...given, ...Object.fromEntries(renamed) }), CONFIG);
  return unknown.length > 0 ? undefined : config;
}

function specOfConfig(root: Field, servedName: string): ModelSpec | undefined {
  // A model that also sees or hears keeps its language model apart.
  const text = root.has('text_config') ? root.at('text_config') : root;
  const type = text.at('model_type').text ?? root.at('model_type').text;
  if (type === undefined) return root.report('has no model_type, so it is not a Hugging Face config.json');
  const family = FAMILIES.get(type);
  if (!family) {
    const names = [root.at('architectures', 0).text, `model_type ${root.at('model_type').text ?? type}`];
    const message = `this architecture (${names.filter(Boolean).join(', ')}) is not modelled; ${ADVICE}`;
    return root.at('model_type').report(message);
  }
  const config = configOf(root, text, family);
  if (!config) return undefined;
  try {
    const shape = { ...shapeOf(config, family), ...visionOf(root.at('vision_config')) };
    const quantisation = quantisationOf(root, text, 'experts' in shape);
    return { servedName, ...shape, contextTokens: contextOf(config, text), ...quantisation };
  } catch (error) {
    if (!(error instanceof KeyError)) throw error;
    return text.at(spellingOf(text, error.key)).report(error.message.replace(/not modelled$/, `$&; ${ADVICE}`));
  }
}

/** Near enough for the memory that it takes: a plain transformer, and Qwen's mergers of four patches into a token. */
function visionOf(vision: Field): Pick<ModelSpec, 'visionParameters'> {
  const size = (...keys: string[]) => keys.map((key) => Number(vision.at(key).value)).find((value) => value > 0) ?? 0;
  const hidden = size('embed_dim', 'hidden_size', 'vt_hidden_size');
  const width = size('intermediate_size', 'vt_intermediate_size') || 4 * hidden;
  const layers = size('depth', 'num_hidden_layers', 'vt_num_hidden_layers');
  const mergers = size('out_hidden_size') && 1 + vision.items('deepstack_visual_indexes').length;
  const visionParameters =
    layers * hidden * (4 * hidden + 2 * width) + mergers * 4 * hidden * (4 * hidden + size('out_hidden_size'));
  return visionParameters > 0 ? { visionParameters } : {};
}

/** YaRN stretches the context, and not every file says so in `max_position_embeddings`. */
function contextOf({ max_position_embeddings: positions }: Config, text: Field): number {
  const rope = text.at('rope_scaling');
  const isYarn = (rope.at('rope_type').text ?? rope.at('type').text) === 'yarn';
  const stretched = Number(rope.at('factor').value) * Number(rope.at('original_max_position_embeddings').value);
  return isYarn && stretched > positions ? Math.floor(stretched) : positions;
}

/** The model in the Hugging Face config.json that `field` names. */
export function readModelConfig(field: Field, servedName: string | undefined): ModelSpec | undefined {
  return field.readFile((file) => {
    const root = readCheckpointFile(file, field.origin.findings);
    if (!root || !isObject(root.value)) throw refusal(file, 'is not a Hugging Face config.json');
    const { name } = parsePath(file);
    return specOfConfig(root, servedName ?? (name === 'config' ? basename(dirname(resolve(file))) : name));
  });
}
