import {
  attention,
  type Block,
  compressedAttention,
  dense,
  experts,
  gatedDeltaNet,
  indexer,
  joined,
  KeyError,
  kimiDeltaAttention,
  latentAttention,
  mamba,
  need,
} from './model-blocks.ts';
import type { Config } from './model-keys.ts';

/** How the files of one `model_type` map onto blocks. */
export interface Family {
  /** What its files may leave unsaid. */
  readonly defaults?: Partial<Config>;
  /** The blocks of one layer, counted from 0. */
  readonly layer: (config: Config, layer: number) => Block[];
}

function entryOf<Entry>(key: keyof Config, list: ArrayLike<Entry>, layer: number): Entry {
  if (layer >= list.length) throw new KeyError(key, 'has fewer entries than the model has layers');
  return list[layer] as Entry;
}

function layerTypeOf(config: Config, layer: number): string {
  const { layer_types: types, full_attention_interval: interval, sliding_window_pattern: pattern } = config;
  if (types) return entryOf('layer_types', types, layer);
  if (interval) return (layer + 1) % interval === 0 ? 'full_attention' : 'linear_attention';
  const slides = pattern ? (layer + 1) % pattern !== 0 : layer >= (config.max_window_layers ?? 0);
  return slides ? 'sliding_attention' : 'full_attention';
}

/** A layer without one uses the picks of the last that has one. */
function hasIndexer(config: Config, layer: number): boolean {
  if (config.indexer_types) return entryOf('indexer_types', config.indexer_types, layer) !== 'shared';
  return Math.max(0, layer + 1 - (config.index_skip_topk_offset ?? 2)) % (config.index_topk_freq || 1) === 0;
}

function attentionAt(config: Config, layer: number): Block {
  const type = layerTypeOf(config, layer);
  if (type === 'linear_attention') return gatedDeltaNet(config);
  if (type === 'chunked_attention')
    return attention(config, { kind: 'chunked', tokens: need(config, 'attention_chunk_size') });
  if (!/^(full|sliding|deepseek_sparse)_attention$/.test(type))
    throw new KeyError('layer_types', `its ${type} layers are not modelled`);
  if (config.kv_lora_rank) {
    const latent = latentAttention(config);
    return config.index_topk && hasIndexer(config, layer) ? joined(latent, indexer(config)) : latent;
  }
  const tokens = type === 'sliding_attention' && config.use_sliding_window !== false && config.sliding_window;
  return attention(config, tokens ? { kind: 'sliding', tokens } : { kind: 'full' });
}

function hasExperts(config: Config, layer: number): boolean {
  const { moe_layer_freq: frequency, mlp_layer_types: types } = config;
  if ((config.num_experts ?? 0) <= 1) return false;
  if (types) return entryOf('mlp_layer_types', types, layer) !== 'dense';
  if (config.moe_layers) return config.moe_layers.includes(layer);
  if (Array.isArray(frequency)) return entryOf('moe_layer_freq', frequency, layer) > 0;
  return (
    layer >= (config.first_k_dense_replace ?? 0) &&
    layer % (frequency || 1) === 0 &&
    (layer + 1) % (config.decoder_sparse_step || 1) === 0 &&
    !config.mlp_only_layers?.includes(layer)
  );
}

/** Each layer is attention of some kind, and then a gated feed-forward block or experts. */
const decoder = (defaults: Partial<Config> = {}, attend = attentionAt): Family => ({
  defaults,
  layer: (config, layer) => [attend(config, layer), hasExperts(config, layer) ? experts(config) : dense(config)],
});

const GEMMA = { tie_word_embeddings: true, head_dim: 256 };
const GEMMA_3 = {
  num_attention_heads: 8,
  num_key_value_heads: 4,
  vocab_size: 262_208,
  max_position_embeddings: 131_072,
};

/** Its full layers have heads of their own, and its experts work beside the dense block. */
const gemma4: Family = {
  defaults: { ...GEMMA, sliding_window_pattern: 6, global_head_dim: 512 },
  layer(config, layer) {
    const kvHeads = (config.attention_k_eq_v && config.num_global_key_value_heads) || config.num_key_value_heads;
    const global = { ...config, head_dim: config.global_head_dim, num_key_value_heads: kvHeads };
    return [
      attentionAt(layerTypeOf(config, layer) === 'full_attention' ? global : config, layer),
      config.enable_moe_block ? joined(experts(config), dense(config)) : dense(config),
    ];
  },
};

/** The layers that have rotary positions attend within a chunk. */
const llama4 = decoder({ n_shared_experts: 1, attention_chunk_size: 8192 }, (config, layer) => {
  const tokens = (config.no_rope_layers?.[layer] ?? (layer + 1) % 4) > 0 && config.attention_chunk_size;
  return attention(config, tokens ? { kind: 'chunked', tokens } : { kind: 'full' });
});

const mimoV2 = decoder({}, (config, layer) => {
  if (entryOf('hybrid_layer_pattern', need(config, 'hybrid_layer_pattern'), layer) === 0) return attention(config);
  const heads = {
    num_attention_heads: need(config, 'swa_num_attention_heads'),
    num_key_value_heads: need(config, 'swa_num_key_value_heads'),
    head_dim: need(config, 'swa_head_dim'),
    v_head_dim: config.swa_v_head_dim,
  };
  return attention({ ...config, ...heads }, { kind: 'sliding', tokens: need(config, 'sliding_window') });
});

/** Its indexer picks whole blocks of tokens, by one key in 16 bits. */
const minimaxM3 = decoder({}, (config, layer) => {
  const sparse = config.sparse_attention_config;
  if (!sparse?.use_sparse_attention || !entryOf('sparse_attention_config', sparse.sparse_attention_freq, layer))
    return attention(config);
  const { sparse_num_index_heads: heads, sparse_index_dim: size } = sparse;
  return joined(attention(config, { kind: 'sparse', tokens: sparse.sparse_topk_blocks * sparse.sparse_block_size }), {
    parameters: config.hidden_size * size * (heads + 1),
    kinds: [{ kind: 'indexer', heads, keyBytes: 2 * size }],
  });
});

const deepseekV4 = decoder({}, (config, layer) =>
  compressedAttention(config, entryOf('compress_ratios', need(config, 'compress_ratios'), layer)),
);

/** It counts its layers from 1. */
const kimiLinear = decoder({ mamba_ssm_dtype: 'float32' }, (config, layer) =>
  need(config, 'linear_attn_config').kda_layers.includes(layer + 1)
    ? kimiDeltaAttention(config)
    : latentAttention(config),
);

/** Each of its layers is a single block, and its feed-forward blocks have no gate. */
const nemotronH: Family = {
  defaults: { mamba_ssm_dtype: 'float32' },
  layer(config, layer) {
    const key = config.layers_block_type ? 'layers_block_type' : 'hybrid_override_pattern';
    const type = entryOf(key, need(config, key), layer);
    if (type === 'M' || type === 'mamba') return [mamba(config)];
    if (type === '*' || type === 'attention') return [attention(config)];
    if (type === 'E' || type === 'moe') return [experts(config, 2)];
    if (type === '-' || type === 'mlp') return [dense(config, 2)];
    throw new KeyError(key, `its ${type} layers are not modelled`);
  },
};

/** A search has narrowed each block, made it one matrix, or taken it out. */
const nemotronNas: Family = {
  layer(config, layer) {
    const { attention: heads, ffn } = entryOf('block_configs', need(config, 'block_configs'), layer);
    const matrix = { parameters: config.hidden_size ** 2 };
    const kvHeads = config.num_attention_heads / (heads.n_heads_in_group ?? 1);
    const width = 256 * Math.ceil(Math.floor((2 * (ffn.ffn_mult ?? 0) * config.hidden_size) / 3) / 256);
    return [
      ...(heads.no_op
        ? []
        : [heads.replace_with_linear ? matrix : attention({ ...config, num_key_value_heads: kvHeads })]),
      ...(ffn.no_op ? [] : [ffn.replace_with_linear ? matrix : dense({ ...config, intermediate_size: width })]),
    ];
  },
};

const named = (types: string, family: Family) => types.split(/\s+/).map((type) => [type, family] as const);

/** By `model_type`. */
export const FAMILIES = new Map<string, Family>([
  ...named(
    `llama mistral ministral ministral3 mixtral phi3 phimoe olmo olmo2 olmo3 olmoe granite granitemoe gpt_oss seed_oss
    qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen2_vl_text qwen2_5_vl_text qwen3 qwen3_moe qwen3_vl_text qwen3_vl_moe_text smollm3
    deepseek deepseek_v2 deepseek_v3 kimi_k2 glm glm4 glm4_moe glm4_moe_lite minimax_m2
    internlm2 internlm3 ernie4_5 mimo step3p7`,
    decoder(),
  ),
  ...named('qwen3_next qwen3_5_text qwen3_5_moe_text', decoder({ full_attention_interval: 4, attn_output_gate: true })),
  ...named('deepseek_v32 glm_moe_dsa', decoder({ index_topk: 2048, index_head_dim: 128 })),
  ['cohere', decoder({ tie_word_embeddings: true })],
  ['cohere2', decoder({ tie_word_embeddings: true, sliding_window_pattern: 4 })],
  ['gemma', decoder(GEMMA)],
  ['gemma2', decoder({ ...GEMMA, sliding_window_pattern: 2 })],
  ['gemma3_text', decoder({ ...GEMMA, ...GEMMA_3, sliding_window_pattern: 6 })],
  ['gemma4_text', gemma4],
  ['llama4_text', llama4],
  ['mimo_v2_flash', mimoV2],
  ...named('minimax_m3 minimax_m3_vl', minimaxM3),
  ...named('deepseek_v4 deepseek_ref', deepseekV4),
  ['kimi_linear', kimiLinear],
  ['nemotron_h', nemotronH],
  ['nemotron-nas', nemotronNas],
]);
