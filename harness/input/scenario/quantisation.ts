import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ModelSpec } from '../../../mocks/server/models.ts';
import { refusal } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { describePath, Field } from '../document/field.ts';
import type { Findings } from '../document/findings.ts';
import { readDocuments } from '../document/yaml-text.ts';

/** These files can list every matrix of a large mixture. */
const MAX_CONFIG_BYTES = 16 * 2 ** 20;
/** The parser that knows lines is too slow for a longer one. */
const MAX_LOCATED_LENGTH = 2 ** 17;

export function readCheckpointFile(file: string, findings: Findings): Field | undefined {
  const text = readTextFile(file, MAX_CONFIG_BYTES);
  if (text.length <= MAX_LOCATED_LENGTH) return readDocuments(text, file, findings)[0];
  try {
    return new Field(JSON.parse(text), { file, findings, locate: (path) => ({ file, field: describePath(path) }) });
  } catch {
    throw refusal(file, 'is not valid JSON');
  }
}

type Quantisation = Pick<ModelSpec, 'precision' | 'hasBlockScales' | 'kvCachePrecision'>;

const itemsOf = (map: Field) => map.keys().map((key) => map.at(key));
const bitsIn = (method: string) => Number(/[48]/.exec(method)?.[0]);

/** NVIDIA's checkpoints keep theirs in a file beside config.json. */
function besideConfig({ origin: { file, findings } }: Field): Field | undefined {
  const path = join(dirname(file), 'hf_quant_config.json');
  if (!existsSync(path)) return undefined;
  const root = readCheckpointFile(findings.willRead(path), findings);
  const field = root?.at('quantization').isGiven ? root.at('quantization') : root;
  if (field?.keys().some((key) => key.endsWith('quant_algo'))) return field;
  findings.add({ file: path, message: 'has no quant_algo, so it is not a hf_quant_config.json' });
  return undefined;
}

/** Where parts differ, the narrowest counts: that is the feed-forward blocks, which are most of the weights. */
function weightsIn(field: Field): Quantisation {
  const groups = itemsOf(field.at('config_groups')).map((group) => group.at('weights'));
  const method = field.at('quant_algo').text ?? field.at('quant_method').text;
  // Such a checkpoint quantises only its cache.
  if (groups.length === 0 && (method === undefined || /^(modelopt|compressed.tensors)$/.test(method))) return {};
  const methods = [
    method ?? 'unnamed',
    ...itemsOf(field.at('quantized_layers')).flatMap((each) => each.at('quant_algo').text ?? []),
  ];
  const stated = [field.at('bits'), ...groups.map((group) => group.at('num_bits'))].map(({ value }) => Number(value));
  const widths = [...stated, ...[...new Set(methods)].map(bitsIn), field.at('load_in_4bit').value ? 4 : 8];
  const bits = Math.min(...widths.filter((width) => width > 0));
  const precision = bits <= 4 ? 'fp4' : 'fp8';
  if (!methods.some((each) => /fp[48]/i.test(each)) && !groups.some((group) => group.at('type').text === 'float')) {
    const message = `${field.origin.file}: ${bits}-bit ${methods[0]} weights are not modelled, and are timed as ${precision}; measure your server, and make a profile with weighbridge calibrate`;
    field.origin.findings.note('warning', 'not-modelled', message);
  }
  const hasBlockScales =
    field.at('weight_block_size').isGiven || groups.some((group) => group.at('strategy').text === 'block');
  return { precision, hasBlockScales };
}

function hasNarrowCache(field: Field): boolean {
  const scheme = field.at('kv_cache_scheme');
  return (
    Number(scheme.at('num_bits').value) <= 8 || bitsIn(scheme.text ?? field.at('kv_cache_quant_algo').text ?? '') > 0
  );
}

/** As a checkpoint is published. `text` is its language model's part of config.json. */
export function quantisationOf(root: Field, text: Field): Quantisation {
  const places = [root.at('quantization_config'), text.at('quantization_config'), besideConfig(root)];
  const fields = places.filter((field): field is Field => field?.isGiven === true);
  return {
    ...fields.reduce<Quantisation>((found, field) => (found.precision ? found : weightsIn(field)), {}),
    ...(text.at('expert_dtype').text === 'fp4' && { precision: 'fp4' }),
    ...(fields.some(hasNarrowCache) && { kvCachePrecision: 'fp8' }),
  };
}
