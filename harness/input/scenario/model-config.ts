import { basename, dirname, parse as parsePath, resolve } from 'node:path';
import type { Layers, ModelSpec } from '../../../mocks/server/models.ts';
import { isObject, type JsonObject } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { type Block, headsOf, KeyError } from './model-blocks.ts';
import { FAMILIES, type Family } from './model-families.ts';
import { CONFIG, type Config, isUnknownShape, SYNONYMS } from './model-keys.ts';
import { quantisationOf, readCheckpointFile } from './quantisation.ts';

const ADVICE = 'measure your server, and make a profile with weighbridge calibrate';

/** Each kind once, with its count, and without the sizes that are the model's own. */
function kindsOf(blocks: readonly Block[], sizes: JsonObject): Layers[] {
  const counted = new Map<string, Layers>();
  for (const kind of blocks.flatMap((block) => block.kinds ?? [])) {
    const { kind: name, ...own } = Object.fromEntries(
      Object.entries(kind).filter(([key, value]) => sizes[key] !== value),
    );
    const id = JSON.stringify(kind);
    counted.set(id, { kind: name, layers: (counted.get(id)?.layers ?? 0) + 1, ...own } as Layers);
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
    num_hidden_layers: text.at('layers_block_type').items().length || undefined,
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
  const text = root.at('text_config').isGiven ? root.at('text_config') : root;
  const type = text.at('model_type').text ?? root.at('model_type').text;
  if (type === undefined) return root.report('has no model_type, so it is not a Hugging Face config.json');
  const family = FAMILIES.get(type);
  if (!family) {
    const name = [root.at('architectures', 0).text, `model_type ${root.at('model_type').text ?? type}`]
      .filter(Boolean)
      .join(', ');
    return root.at('model_type').report(`this architecture (${name}) is not modelled; ${ADVICE}`);
  }
  const config = configOf(root, text, family);
  if (!config) return undefined;
  let shape: ReturnType<typeof shapeOf>;
  try {
    shape = shapeOf(config, family);
  } catch (error) {
    if (!(error instanceof KeyError)) throw error;
    return text.at(spellingOf(text, error.key)).report(error.message.replace(/not modelled$/, `$&; ${ADVICE}`));
  }
  return {
    servedName,
    ...shape,
    ...visionOf(root.at('vision_config')),
    contextTokens: contextOf(config, text),
    ...quantisationOf(root, text),
  };
}

/** Near enough for the memory that it takes: a plain transformer, and Qwen's mergers of four patches into a token. */
function visionOf(vision: Field): Pick<ModelSpec, 'visionParameters'> {
  const size = (...keys: string[]) => keys.map((key) => Number(vision.at(key).value)).find((value) => value > 0) ?? 0;
  const hidden = size('embed_dim', 'hidden_size', 'vt_hidden_size');
  const width = size('intermediate_size', 'vt_intermediate_size') || 4 * hidden;
  const layers = size('depth', 'num_hidden_layers', 'vt_num_hidden_layers');
  const mergers = size('out_hidden_size') && 1 + vision.at('deepstack_visual_indexes').items().length;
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
