/** A path, or a `file:` URL. It does not name the class, so that a project needs no types of Node's. */
export type Path = string | { readonly href: string };

export interface LoadOptions {
  /** As `--set`: each is `KEY=VALUE`, such as `load[0].rate=50`. They are applied in order. */
  readonly set?: readonly string[] | undefined;
  /** As `--var`: values for the placeholders in manifests. They win over the scenario's own. */
  readonly vars?: Readonly<Record<string, string>> | undefined;
}

export interface RunOptions {
  /** As `--seed`. The default is the scenario's own. */
  readonly seed?: number | undefined;
  /** As `--policy`. The default is `analyzer`. */
  readonly policy?: 'analyzer' | 'round-robin' | 'least-outstanding' | 'endpoint-picker' | undefined;
  /** As `--fail-on`. With `warning`, any warning fails the scenario. */
  readonly failOn?: 'error' | 'warning' | undefined;
}
