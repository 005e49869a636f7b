import table from './models.json' with { type: 'json' };

export const PRECISIONS = ['bf16', 'fp8', 'fp4'] as const;
export type Precision = (typeof PRECISIONS)[number];

/** The routed experts of a mixture. Shared experts count as ordinary weights. */
interface Experts {
  /** In each layer that has them. */
  readonly count: number;
  readonly perToken: number;
  readonly layers: number;
  /** Of all of them, in all layers. */
  readonly parameters: number;
}

/** Where they are left out, they are the model's. */
type Heads = Partial<Pick<ModelSpec, 'kvHeads' | 'headSize' | 'attentionSize'>> & {
  /** The values cached for each token, which all heads share, in place of each head's key and value. */
  readonly latentSize?: number;
};

/** How a layer looks back at the tokens before. One layer may be of several kinds, as a sparse one has an indexer. */
export type LayerKind =
  | ({ readonly kind: 'full' | 'latent' } & Heads)
  /** It keeps only the latest `tokens`. */
  | ({ readonly kind: 'sliding' | 'chunked'; readonly tokens: number } & Heads)
  /** It keeps every token, and attends to the `tokens` that an indexer picks. */
  | ({ readonly kind: 'sparse'; readonly tokens: number } & Heads)
  /** It keeps one entry for every `ratio` tokens, and attends to all, or to those of the `tokens` that an indexer picks. */
  | ({ readonly kind: 'compressed'; readonly ratio: number; readonly tokens?: number } & Heads)
  /** It scores every token, or every `ratio` tokens, by one small key. */
  | { readonly kind: 'indexer'; readonly heads: number; readonly keyBytes: number; readonly ratio?: number }
  /** It keeps a state of a fixed size for each request, and nothing for each token. */
  | { readonly kind: 'linear' | 'mamba'; readonly stateSize: number; readonly stateBytes: number };

export type Layers = LayerKind & { readonly layers: number };

export interface ModelSpec {
  /** The `model_name` label. */
  readonly servedName: string;
  readonly parameters: number;
  readonly layers: number;
  readonly hiddenSize: number;
  readonly kvHeads: number;
  readonly headSize: number;
  readonly contextTokens: number;
  /** The query heads times their size, where that is not `hiddenSize`. */
  readonly attentionSize?: number;
  /** Its table of embeddings and its output layer stay in 16 bits. Without it, they count as any other weights. */
  readonly vocabulary?: number;
  /** Whether those two are one table. */
  readonly tiesEmbeddings?: boolean;
  /** Of its encoder of images, beside `parameters`. They take memory, and no step of text reads them. */
  readonly visionParameters?: number;
  readonly experts?: Experts;
  /** How many layers are of each kind. By default, all have full attention. */
  readonly kinds?: readonly Layers[];
  /** As it is published. Default `bf16`. */
  readonly precision?: Precision;
  /** Where it is published with scales for a narrow cache, which engines then use. */
  readonly kvCachePrecision?: 'fp8';
  /** Whether its FP8 weights have a scale for each block, which takes slower kernels than one for each matrix. */
  readonly hasBlockScales?: boolean;
}

export type ModelName = keyof typeof table;
/** A row that is `like` another gives only what differs. */
const ROWS = table as Readonly<Record<ModelName, Partial<ModelSpec> & { readonly like?: ModelName }>>;

export const MODELS = Object.fromEntries(
  Object.entries(ROWS).map(([name, { like, ...own }]) => [name, { ...(like && ROWS[like]), ...own }]),
) as Readonly<Record<ModelName, ModelSpec>>;

const layersOf = (model: ModelSpec): readonly Layers[] => model.kinds ?? [{ kind: 'full', layers: model.layers }];

/** How many of a model's layers are of one of these kinds. */
export const countLayers = (model: ModelSpec, ...kinds: LayerKind['kind'][]) =>
  layersOf(model).reduce((count, { kind, layers }) => count + (kinds.includes(kind) ? layers : 0), 0);

/** The same model with more or fewer layers, of the same kinds in the same proportions. */
export function withLayers(model: ModelSpec, layers: number): ModelSpec {
  const kinds = model.kinds?.map((kind) => ({ ...kind, layers: (kind.layers * layers) / model.layers }));
  return { ...model, layers, ...(kinds && { kinds }) };
}

/** What layers store, read and compute, on all the GPUs of an engine together. */
export interface Demand {
  /** Stored for each token, and read by each later one that attends to it. */
  readonly tokenBytes: number;
  /** Multiplications for each token that a token attends to. */
  readonly pairProducts: number;
  /** Stored for each request, and read at each of its steps. */
  readonly stateBytes: number;
  /** Multiplications for each token, however many came before. */
  readonly tokenProducts: number;
}

interface LayerDemand extends Partial<Demand> {
  /** The most tokens that it attends to. */
  readonly reach?: number | undefined;
  /** Whether it keeps no others. */
  readonly forgets?: boolean;
}

/** A token decays the state, looks up its key, writes its value and looks up its query. */
const STATE_PASSES = 4;

function demandOfOne(layer: LayerKind, model: ModelSpec, gpus: number, valueBytes: number): LayerDemand {
  if ('stateSize' in layer) return { stateBytes: layer.stateBytes, tokenProducts: STATE_PASSES * layer.stateSize };
  const ratio = ('ratio' in layer && layer.ratio) || 1;
  // Every GPU runs the whole indexer.
  if (layer.kind === 'indexer') {
    const tokenBytes = (gpus * layer.keyBytes) / ratio;
    return { tokenBytes, pairProducts: layer.heads * tokenBytes };
  }
  const { kvHeads, headSize, latentSize, attentionSize = model.hiddenSize } = { ...model, ...layer };
  // Neither a head nor a latent cache can be split, so GPUs hold copies.
  const values = latentSize ? latentSize * gpus : 2 * Math.max(kvHeads, gpus) * headSize;
  return {
    tokenBytes: (values * valueBytes) / ratio,
    // Once for a key, and again for a value.
    pairProducts: (2 * attentionSize) / ratio,
    reach: 'tokens' in layer ? layer.tokens : undefined,
    forgets: layer.kind === 'sliding' || layer.kind === 'chunked',
  };
}

/** Past `tokens`, these parts of what a token costs no longer grow with the length of its request. */
export interface Window {
  readonly tokens: number;
  /** Of the KV cache that is kept. */
  readonly share: number;
  /** Of the KV cache that a step reads, and of the arithmetic of attention. By default, `share`. */
  readonly readShare?: number | undefined;
  readonly pairShare?: number | undefined;
}

/** Of the whole model. `valueBytes` is the size of one value in the KV cache. */
export function demandOf(model: ModelSpec, gpus: number, valueBytes: number): Demand & { window: Window | undefined } {
  const given = layersOf(model).map((layer) => ({
    ...demandOfOne(layer, model, gpus, valueBytes),
    count: layer.layers,
  }));
  const tokens = Math.max(0, ...given.map(({ reach = 0 }) => reach));
  // The closed form has one bend, so a shorter window beside the longest counts as always full.
  const groups = given.map((group): typeof group => {
    const { count, reach = tokens, tokenBytes = 0, pairProducts = 0 } = group;
    return reach < tokens ? { count, stateBytes: reach * tokenBytes, tokenProducts: reach * pairProducts } : group;
  });
  const total = (key: keyof Demand, among = groups) =>
    among.reduce((sum, group) => sum + group.count * (group[key] ?? 0), 0);
  // In 1,024ths, so that sums of cache sizes are exact.
  const shareOf = (key: keyof Demand, trait: 'reach' | 'forgets') => {
    const among = groups.filter((group) => group[trait]);
    return Math.round((1024 * total(key, among)) / total(key)) / 1024;
  };
  const share = shareOf('tokenBytes', 'forgets');
  const [readShare, pairShare] = [shareOf('tokenBytes', 'reach'), shareOf('pairProducts', 'reach')];
  const others = { ...(readShare !== share && { readShare }), ...(pairShare !== share && { pairShare }) };
  return {
    tokenBytes: total('tokenBytes'),
    pairProducts: total('pairProducts'),
    stateBytes: total('stateBytes'),
    tokenProducts: total('tokenProducts'),
    window: tokens > 0 ? { tokens, share, ...others } : undefined,
  };
}
