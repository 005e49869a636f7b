import * as z from 'zod';

const MOST = 2 ** 27;
const count = z.int().min(0).max(MOST);
const size = count.min(1);
const perLayer = <Item extends z.ZodType>(item: Item) => z.array(item).max(1000);

function optional<Type extends z.ZodType, Key extends string>(type: Type, ...keys: Key[]) {
  type Shape = Record<Key, z.ZodOptional<z.ZodNullable<Type>>>;
  return Object.fromEntries(keys.map((key) => [key, type.nullish()])) as Shape;
}

const unmodelled = z.literal([false, null], 'is not modelled').optional();
const block = { no_op: z.boolean().nullish(), replace_with_linear: z.boolean().nullish(), sparsify: unmodelled };

/** The keys of a Hugging Face config.json that give a language model its shape. */
export const CONFIG = z.object({
  num_hidden_layers: size.max(1000),
  hidden_size: size,
  num_attention_heads: size,
  vocab_size: size,
  max_position_embeddings: size.min(2),
  ...optional(z.boolean(), 'tie_word_embeddings', 'use_sliding_window', 'attn_output_gate', 'attention_k_eq_v'),
  ...optional(perLayer(z.string()), 'layer_types', 'mlp_layer_types', 'indexer_types', 'layers_block_type'),
  ...optional(perLayer(count), 'mlp_only_layers', 'moe_layers', 'no_rope_layers', 'hybrid_layer_pattern'),
  // Attention, and its windows.
  ...optional(count, 'num_key_value_heads', 'head_dim', 'v_head_dim', 'global_head_dim', 'num_global_key_value_heads'),
  ...optional(count, 'sliding_window', 'sliding_window_pattern', 'max_window_layers', 'attention_chunk_size'),
  ...optional(count, 'swa_num_attention_heads', 'swa_num_key_value_heads', 'swa_head_dim', 'swa_v_head_dim'),
  attn_type_list: perLayer(z.literal(1, 'lightning attention is not modelled')).nullish(),
  // Latent, sparse and compressed attention.
  ...optional(count, 'kv_lora_rank', 'q_lora_rank', 'qk_nope_head_dim', 'qk_rope_head_dim', 'o_lora_rank', 'o_groups'),
  ...optional(count, 'index_topk', 'index_n_heads', 'index_head_dim', 'index_topk_freq', 'index_skip_topk_offset'),
  compress_ratios: perLayer(count).nullish(),
  sparse_attention_config: z
    .object({
      use_sparse_attention: z.boolean().default(true),
      sparse_attention_freq: perLayer(count),
      sparse_topk_blocks: size,
      sparse_block_size: size,
      sparse_num_index_heads: size,
      sparse_index_dim: size,
    })
    .nullish(),
  // Linear attention and Mamba.
  ...optional(count, 'linear_num_key_heads', 'linear_key_head_dim', 'linear_num_value_heads', 'linear_value_head_dim'),
  ...optional(count, 'full_attention_interval', 'conv_kernel', 'mamba_num_heads', 'mamba_head_dim'),
  ...optional(count, 'ssm_state_size', 'n_groups'),
  ...optional(z.string().max(1000), 'mamba_ssm_dtype', 'hybrid_override_pattern'),
  linear_attn_config: z
    .object({
      kda_layers: perLayer(count),
      num_heads: size,
      head_dim: size,
      short_conv_kernel_size: size.default(4),
      use_full_rank_gate: z.boolean().nullish(),
    })
    .nullish(),
  // Feed-forward blocks.
  ...optional(count, 'intermediate_size', 'dense_intermediate_size', 'moe_intermediate_size', 'moe_latent_size'),
  ...optional(count, 'num_experts', 'num_experts_per_tok', 'n_shared_experts', 'shared_expert_intermediate_size'),
  ...optional(count, 'first_k_dense_replace', 'decoder_sparse_step'),
  enable_moe_block: z.boolean().nullish(),
  moe_layer_freq: z.union([count, perLayer(count)]).nullish(),
  block_configs: perLayer(
    z.object({
      attention: z.object({ ...block, n_heads_in_group: size.nullish(), window_length: unmodelled }),
      ffn: z.object({ ...block, ffn_mult: z.number().min(0).max(1000).nullish() }),
    }),
  ).nullish(),
});
export type Config = z.output<typeof CONFIG>;

/** Other families' names for those keys. */
export const SYNONYMS: Partial<Record<keyof Config, readonly string[]>> = {
  head_dim: ['attention_head_dim'],
  attn_output_gate: ['attention_output_gate', 'mla_use_output_gate'],
  conv_kernel: ['linear_conv_kernel_dim'],
  mamba_ssm_dtype: ['mamba_ssm_cache_dtype'],
  dense_intermediate_size: ['intermediate_size_mlp'],
  moe_intermediate_size: ['expert_intermediate_size'],
  moe_latent_size: ['routed_expert_hidden_size'],
  num_experts: ['num_local_experts', 'n_routed_experts'],
  num_experts_per_tok: ['num_experts_per_token', 'experts_per_token', 'top_k_experts'],
  n_shared_experts: ['num_shared_experts'],
  shared_expert_intermediate_size: [
    'shared_intermediate_size',
    'moe_shared_expert_intermediate_size',
    'share_expert_dim',
  ],
  decoder_sparse_step: ['interleave_moe_layer_step'],
};

const anyOf = (patterns: string) => new RegExp(patterns.trim().split(/\s+/).join('|'));

/** A file has many keys for training and sampling. One with such a word in its name may be more than that. */
const OF_SHAPE = anyOf(`expert moe layer head _dim rank window chunk latent hidden intermediate ffn mlp block
  ssm mamba conv state sparse index compress kv key_value attn attention linear`);

/** Norms, biases, positions, routing, layers that only draft tokens, other senses, and what another key also says. */
const HARMLESS =
  anyOf(`^_ norm bias drop _eps scal multiplier softcap clamp activation _act$ loss rope rotary router jitter dtype
  _id$ token_index mtp nextn vision visual audio image video ^output_ ^use_.*(kernels|flash_attn) implementation
  ^chunk_size ^(qk_head_dim|sliding_window_size|num_hash_layers|num_expert_group|time_step_rank)$
  ^(clip_qkv|full_attn_mod|use_parallel_block|mlp_intermediate_size|compression_config)$
  ^(attn_res_block_size|attn_temperature_tuning|moe_shared_expert_overlap|vocab_size_per_layer_input)$
  ^(use_bidirectional_attention|order_of_interleaved_layers|layer_switch)$`);

const UNDERSTOOD = new Set([...Object.keys(CONFIG.shape), ...Object.values(SYNONYMS).flat()]);

/** Whether a key that is set may change the model's shape in a way that we do not know. */
export const isUnknownShape = (key: string, value: unknown) =>
  !/^(null|false|0|""|\[]|{})$/.test(JSON.stringify(value)) &&
  !UNDERSTOOD.has(key) &&
  OF_SHAPE.test(key) &&
  !HARMLESS.test(key);
