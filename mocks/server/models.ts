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
