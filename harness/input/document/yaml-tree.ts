import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  visit,
  type YAMLMap,
} from 'yaml';
import { LIMITS } from '../../model/limits.ts';
import type { KeyPath } from './field.ts';

/** A value, and where it and its parts stand in the text. */
export interface Tree {
  readonly value: unknown;
  readonly offset: number;
  readonly keyOffset?: number;
  /** Only of a scalar. */
  readonly endOffset?: number | undefined;
  readonly children?: ReadonlyMap<PropertyKey, Tree>;
}

/** A document that cannot be read any further. */
export class TreeError extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

export interface TreeHooks {
  /** What a piece of text becomes. */
  text(text: string, isPlain: boolean): unknown;
  duplicateKey(path: KeyPath, offset: number, firstOffset: number): void;
}

const offsetOf = (node: unknown, fallback: number) => (isNode(node) ? node.range?.[0] : undefined) ?? fallback;

/** Expands aliases and `<<` keys within a budget, which the library's own conversion does not bound by size. */
export class TreeBuilder {
  private readonly targets = new Map<Alias, Node | undefined>();

  constructor(
    private readonly document: Document,
    private readonly hooks: TreeHooks,
    private readonly budget: { values: number; characters: number },
  ) {
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_, node) => {
        if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  build(node: unknown = this.document.contents, path: KeyPath = [], depth = 0, nearOffset = 0): Tree {
    const offset = offsetOf(node, nearOffset);
    if (depth > LIMITS.depth) {
      throw new TreeError(offset, `is nested more than ${LIMITS.depth} deep, or has an alias inside its own anchor`);
    }
    if (--this.budget.values < 0) {
      throw new TreeError(offset, `holds more than ${LIMITS.values} values once its aliases are expanded`);
    }
    if (isAlias(node)) {
      const target = this.targets.get(node);
      if (!target)
        throw new TreeError(offset, 'this alias has no anchor before it; put text that starts with * in quotes');
      return this.build(target, path, depth + 1, offset);
    }
    if (isMap(node)) return this.buildMap(node, path, depth, offset);
    if (isSeq(node)) {
      const items = node.items.map((item, index) => this.build(item, [...path, index], depth + 1, offset));
      return { value: items.map(({ value }) => value), offset, children: new Map(items.entries()) };
    }
    if (!isScalar(node)) return { value: null, offset };
    const { value, type, range } = node;
    const content = typeof value === 'string' ? this.text(value, type === 'PLAIN', offset) : value;
    return { value: content, offset, endOffset: range?.[1] };
  }

  private text(text: string, isPlain: boolean, offset: number): unknown {
    this.budget.characters -= text.length;
    if (this.budget.characters >= 0) return this.hooks.text(text, isPlain);
    const limit = `${LIMITS.fileBytes / 2 ** 20} MiB`;
    throw new TreeError(offset, `holds more than ${limit} of text once its aliases are expanded`);
  }

  private buildMap(map: YAMLMap, path: KeyPath, depth: number, offset: number): Tree {
    const own = new Map<PropertyKey, Tree>();
    const merged = new Map<PropertyKey, Tree>();
    for (const { key, value } of map.items) {
      const keyOffset = offsetOf(key, offset);
      if (!isScalar(key)) throw new TreeError(keyOffset, 'a key must be text, not a list, a map or an alias');
      const name = String(this.text(String(key.value), false, keyOffset));
      const first = own.get(name);
      if (name === '<<' && key.type === 'PLAIN') {
        for (const source of isSeq(value) ? value.items : [value]) {
          const { children, value: content } = this.build(source, path, depth + 1, keyOffset);
          if (!children || Array.isArray(content)) throw new TreeError(keyOffset, '<< can only merge maps');
          for (const [inherited, tree] of children) if (!merged.has(inherited)) merged.set(inherited, tree);
        }
      } else if (first) {
        // Helm charts often write a label twice, and one value is no ambiguity.
        const isRepeat = isScalar(value) && value.value === first.value;
        if (!isRepeat) this.hooks.duplicateKey([...path, name], keyOffset, first.keyOffset ?? offset);
      } else own.set(name, { ...this.build(value, [...path, name], depth + 1, keyOffset), keyOffset });
    }
    const children = new Map([...merged, ...own]);
    return { value: Object.fromEntries([...children].map(([key, { value }]) => [key, value])), offset, children };
  }
}
