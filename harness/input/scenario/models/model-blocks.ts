import type { LayerKind } from '../../../../mocks/server/models.ts';
import type { Config } from './model-keys.ts';

/** Half a layer: attention or what stands in for it, or a feed-forward block. */
export interface Block {
  /** All but the routed experts. */
  readonly parameters: number;
  readonly expertParameters?: number;
  readonly kinds?: readonly LayerKind[];
}

/** A key that a block cannot be built with. */
export class KeyError extends Error {
  constructor(
    readonly key: keyof Config,
    message = 'is required',
  ) {
    super(message);
  }
}

export function need<Key extends keyof Config>(config: Config, key: Key): NonNullable<Config[Key]> {
  if (!config[key]) throw new KeyError(key);
  return config[key];
}

export const joined = (block: Block, other: Block): Block => ({
  ...block,
  parameters: block.parameters + other.parameters,
  kinds: [...(block.kinds ?? []), ...(other.kinds ?? [])],
});

/** Where keys and values differ in size, `headSize` is their mean. */
export function headsOf(config: Config) {
  const { hidden_size: hidden, num_attention_heads: heads, kv_lora_rank: isLatent } = config;
  const keySize = isLatent
    ? (config.qk_nope_head_dim ?? 128) + (config.qk_rope_head_dim ?? 64)
    : config.head_dim || Math.floor(hidden / heads);
  const valueSize = config.v_head_dim || (isLatent ? 128 : keySize);
  const headSize = (keySize + valueSize) / 2;
  const kvHeads = config.num_key_value_heads || heads;
  return { hidden, heads, keySize, valueSize, sizes: { kvHeads, headSize, attentionSize: heads * headSize } };
}

type Reach = { kind: 'full' } | { kind: 'sliding' | 'chunked' | 'sparse'; tokens: number };

export function attention(config: Config, reach: Reach = { kind: 'full' }): Block {
  const { hidden, heads, keySize, valueSize, sizes } = headsOf(config);
  const outputs = (config.attn_output_gate ? 2 : 1) * heads * valueSize;
  const values = config.attention_k_eq_v && reach.kind === 'full' ? 0 : valueSize;
  return {
    parameters: hidden * (heads * keySize + sizes.kvHeads * (keySize + values) + outputs),
    kinds: [{ ...reach, ...sizes }],
  };
}

/** With `index_topk` it is sparse, and then multiplies each head's query with the latent itself. */
export function latentAttention(config: Config): Block {
  const { hidden, heads, keySize, valueSize } = headsOf(config);
  const { q_lora_rank: queryRank, index_topk: tokens } = config;
  const rank = need(config, 'kv_lora_rank');
  const rotarySize = config.qk_rope_head_dim ?? 64;
  const latentSize = rank + rotarySize;
  const queries = queryRank ? queryRank * (hidden + heads * keySize) : hidden * heads * keySize;
  const outputs = (config.attn_output_gate ? 2 : 1) * heads * valueSize * hidden;
  const attentionSize = (heads * (latentSize + rank)) / 2;
  return {
    parameters: queries + hidden * latentSize + heads * rank * (keySize - rotarySize + valueSize) + outputs,
    kinds: [tokens ? { kind: 'sparse', tokens, latentSize, attentionSize } : { kind: 'latent', latentSize }],
  };
}

/** DeepSeek's. Its keys are in FP8, each with a scale of four bytes. */
export function indexer(config: Config, ratio = 1): Block {
  const [heads, size] = [need(config, 'index_n_heads'), need(config, 'index_head_dim')];
  return {
    parameters: need(config, 'q_lora_rank') * heads * size + config.hidden_size * (size + heads),
    kinds: [{ kind: 'indexer', heads, keyBytes: size + 4, ...(ratio > 1 && { ratio }) }],
  };
}

/** At this ratio entries overlap, and an indexer picks among them. */
const INDEXED_RATIO = 4;

/** DeepSeek V4's: a short window, and with a `ratio` all the rest in summary. One vector is both key and value. */
export function compressedAttention(config: Config, ratio: number): Block {
  const { hidden, heads, keySize: latentSize } = headsOf(config);
  const queries = need(config, 'q_lora_rank') * (hidden + heads * latentSize);
  const outputs = need(config, 'o_lora_rank') * (heads * latentSize + need(config, 'o_groups') * hidden);
  const recent: Block = {
    parameters: queries + hidden * latentSize + outputs,
    kinds: [{ kind: 'sliding', tokens: need(config, 'sliding_window'), latentSize }],
  };
  if (ratio === 0) return recent;
  const kind = { kind: 'compressed', ratio, latentSize } as const;
  if (ratio !== INDEXED_RATIO) return joined(recent, { parameters: 2 * hidden * latentSize, kinds: [kind] });
  const picked = { ...kind, tokens: ratio * need(config, 'index_topk') };
  return joined(joined(recent, { parameters: 4 * hidden * latentSize, kinds: [picked] }), indexer(config, ratio));
}

/** Beside its state, it keeps the latest inputs of a short convolution, in 16 bits. */
function recurrent(kind: 'linear' | 'mamba', config: Config, stateSize: number, convolved: number): LayerKind[] {
  const inputs = convolved * ((config.conv_kernel || 4) - 1);
  return [{ kind, stateSize, stateBytes: stateSize * (config.mamba_ssm_dtype === 'float32' ? 4 : 2) + 2 * inputs }];
}

export function gatedDeltaNet(config: Config): Block {
  const [heads, keySize] = [need(config, 'linear_num_value_heads'), need(config, 'linear_key_head_dim')];
  const values = heads * need(config, 'linear_value_head_dim');
  const convolved = 2 * need(config, 'linear_num_key_heads') * keySize + values;
  return {
    parameters: config.hidden_size * (convolved + 2 * values + 2 * heads),
    kinds: recurrent('linear', config, values * keySize, convolved),
  };
}

export function kimiDeltaAttention(config: Config): Block {
  const { num_heads: heads, head_dim: size, ...own } = need(config, 'linear_attn_config');
  const [hidden, width] = [config.hidden_size, heads * size];
  const lowRank = size * (hidden + width);
  return {
    parameters: hidden * (4 * width + heads) + lowRank + (own.use_full_rank_gate ? hidden * width : lowRank),
    kinds: recurrent('linear', { ...config, conv_kernel: own.short_conv_kernel_size }, width * size, 3 * width),
  };
}

export function mamba(config: Config): Block {
  const [heads, stateSize] = [need(config, 'mamba_num_heads'), need(config, 'ssm_state_size')];
  const width = heads * need(config, 'mamba_head_dim');
  const convolved = width + 2 * need(config, 'n_groups') * stateSize;
  return {
    parameters: config.hidden_size * (convolved + 2 * width + heads),
    kinds: recurrent('mamba', config, width * stateSize, convolved),
  };
}

/** A gate, a way up and a way down. */
const GATED = 3;

export const dense = (config: Config, matrices = GATED): Block => ({
  parameters: matrices * config.hidden_size * (config.dense_intermediate_size || need(config, 'intermediate_size')),
});

/** With `moe_latent_size`, the routed experts work on a narrower copy of each token. */
export function experts(config: Config, matrices = GATED): Block {
  const { hidden_size: hidden, moe_latent_size: latent } = config;
  const [count, perToken] = [need(config, 'num_experts'), config.num_experts_per_tok ?? 0];
  if (perToken < 1 || perToken > count)
    throw new KeyError('num_experts_per_tok', `must be from 1 to the ${count} experts`);
  const width = config.moe_intermediate_size || need(config, 'intermediate_size');
  const sharedWidth = config.shared_expert_intermediate_size || (config.n_shared_experts ?? 0) * width;
  return {
    parameters: hidden * (matrices * sharedWidth + count + 2 * (latent ?? 0)),
    expertParameters: count * matrices * (latent || hidden) * width,
  };
}
