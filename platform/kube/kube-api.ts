import type { KubeConfig } from '@kubernetes/client-node';
import pRetry from 'p-retry';
import type { KubeObject } from '../cluster.ts';
import { type JsonObject, listAt, textAt, valueAt } from '../json.ts';
import { KubeConnection, type KubeRequest } from './kube-connection.ts';
import { hasStatus, KubeError } from './kube-error.ts';
import { collectionPath, groupVersionPath, type KubeResource, pathSegment } from './kube-resource.ts';

const DEFAULT_TIMEOUT_MS = 30_000;
const PAGE_SIZE = 500;
const MAX_PAGES = 2000;
const MAX_PATCH_RETRIES = 4;
const FIELD_MANAGER = 'fieldManager=weighbridge';

export interface ListOptions {
  /** All namespaces, when absent. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly signal?: AbortSignal;
}

/** A collection at one moment, and the version from which to watch it. */
export interface Snapshot {
  readonly items: KubeObject[];
  readonly resourceVersion: string;
}

/** Any kind of object, as plain JSON. A namespaced object without a namespace is in `default`. */
export class KubeApi {
  readonly connection: KubeConnection;
  private readonly resources = new Map<string, KubeResource>();
  private readonly discoveries = new Map<string, Promise<void>>();

  /** `timeoutMs` bounds each request together with its retries. */
  constructor(config: KubeConfig, { timeoutMs = DEFAULT_TIMEOUT_MS } = {}) {
    this.connection = new KubeConnection(config, timeoutMs);
  }

  async get(
    apiVersion: string,
    kind: string,
    namespace: string | undefined,
    name: string,
  ): Promise<KubeObject | undefined> {
    const path = await this.pathOf({ apiVersion, kind, metadata: { namespace, name } });
    return this.send({ method: 'GET', path }).catch(ignoreAbsence);
  }

  async list(apiVersion: string, kind: string, options: ListOptions = {}): Promise<KubeObject[]> {
    return (await this.snapshot(await this.resource(apiVersion, kind), options)).items;
  }

  async snapshot(resource: KubeResource, options: ListOptions = {}): Promise<Snapshot> {
    try {
      return await this.readPages(resource, options, PAGE_SIZE);
    } catch (error) {
      if (!hasStatus(error, 410)) throw error;
      // The continue token expired. A list without pages has none to expire.
      return this.readPages(resource, options, undefined);
    }
  }

  async create(object: KubeObject): Promise<KubeObject> {
    const resource = await this.resource(object.apiVersion, object.kind);
    const path = collectionPath(resource, object.metadata.namespace ?? 'default');
    return this.send({ method: 'POST', path: `${path}?${FIELD_MANAGER}`, body: object });
  }

  async replace(object: KubeObject): Promise<KubeObject> {
    return this.send({ method: 'PUT', path: `${await this.pathOf(object)}?${FIELD_MANAGER}`, body: object });
  }

  /** Server-side apply, which takes over fields that others have set. */
  async apply(object: KubeObject): Promise<KubeObject> {
    const path = `${await this.pathOf(object)}?${FIELD_MANAGER}&force=true`;
    return this.send({ method: 'PATCH', path, body: object, contentType: 'application/apply-patch+yaml' });
  }

  /** A conflict is retried, unless the patch names a resourceVersion and so asks to hear of it. */
  async patch(object: KubeObject, mergePatch: JsonObject, subresource?: string): Promise<KubeObject> {
    const path = `${await this.pathOf(object)}${subresource ? `/${pathSegment(subresource)}` : ''}?${FIELD_MANAGER}`;
    const request = { method: 'PATCH', path, body: mergePatch, contentType: 'application/merge-patch+json' } as const;
    return pRetry(() => this.send(request), {
      retries: textAt(mergePatch, 'metadata', 'resourceVersion') ? 0 : MAX_PATCH_RETRIES,
      minTimeout: 0,
      shouldRetry: ({ error }) => hasStatus(error, 409),
    });
  }

  /** Asks for deletion, of dependents too, and does not wait for it. An absent object is fine. */
  async delete(object: KubeObject, options: { graceSeconds?: number } = {}): Promise<void> {
    const body = {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      propagationPolicy: 'Background',
      gracePeriodSeconds: options.graceSeconds,
    };
    await this.connection.text({ method: 'DELETE', path: await this.pathOf(object), body }).catch(ignoreAbsence);
  }

  /** Such as `/api/v1/namespaces/default/pods/llama-0/log`. */
  async text(path: string): Promise<string> {
    if (!path.startsWith('/')) throw new Error(`an API path starts with a slash, and ${JSON.stringify(path)} does not`);
    return this.connection.text({ method: 'GET', path });
  }

  async isNamespaced(apiVersion: string, kind: string): Promise<boolean> {
    return (await this.resource(apiVersion, kind)).isNamespaced;
  }

  private async readPages(resource: KubeResource, options: ListOptions, limit: number | undefined): Promise<Snapshot> {
    const { apiVersion, kind } = resource;
    const path = collectionPath(resource, options.namespace);
    const query = new URLSearchParams();
    if (limit) query.set('limit', String(limit));
    if (options.labelSelector) query.set('labelSelector', options.labelSelector);
    if (options.fieldSelector) query.set('fieldSelector', options.fieldSelector);
    const items: KubeObject[] = [];
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await this.connection.json({ method: 'GET', path: `${path}?${query}`, signal: options.signal });
      if (valueAt(page, 'items') === undefined) throw new KubeError(0, `the answer to ${path} is not a list`);
      for (const item of listAt(page, 'items')) items.push({ ...(item as KubeObject), apiVersion, kind });
      const token = textAt(page, 'metadata', 'continue');
      if (!token) return { items, resourceVersion: textAt(page, 'metadata', 'resourceVersion') ?? '' };
      query.set('continue', token);
    }
    throw new KubeError(0, `${path} has more than ${MAX_PAGES} pages`);
  }

  private async send(request: KubeRequest): Promise<KubeObject> {
    return (await this.connection.json(request)) as KubeObject;
  }

  private async pathOf({ apiVersion, kind, metadata }: KubeObject): Promise<string> {
    const resource = await this.resource(apiVersion, kind);
    return `${collectionPath(resource, metadata.namespace ?? 'default')}/${pathSegment(metadata.name)}`;
  }

  private async resource(apiVersion: string, kind: string): Promise<KubeResource> {
    const key = `${apiVersion} ${kind}`;
    if (!this.resources.has(key)) {
      // Calls made together share one request.
      const discovery =
        this.discoveries.get(apiVersion) ??
        this.discover(apiVersion).finally(() => this.discoveries.delete(apiVersion));
      this.discoveries.set(apiVersion, discovery);
      await discovery;
    }
    const resource = this.resources.get(key);
    if (!resource) throw new KubeError(404, `the cluster has no kind ${kind} in ${apiVersion}: is its CRD installed?`);
    return resource;
  }

  private async discover(apiVersion: string): Promise<void> {
    const answer = await this.connection
      .json({ method: 'GET', path: groupVersionPath(apiVersion) })
      .catch(ignoreAbsence);
    for (const entry of listAt(answer, 'resources')) {
      const kind = textAt(entry, 'kind');
      const plural = textAt(entry, 'name');
      // Subresources, such as pods/status, repeat their parent's kind.
      if (!kind || !plural || plural.includes('/')) continue;
      const isNamespaced = valueAt(entry, 'namespaced') === true;
      this.resources.set(`${apiVersion} ${kind}`, { apiVersion, kind, plural, isNamespaced });
    }
  }
}

function ignoreAbsence(error: unknown): undefined {
  if (hasStatus(error, 404)) return undefined;
  throw error;
}
