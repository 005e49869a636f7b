import { secretsOfSpec } from '../../../analyzer/spec.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { isObject, type JsonObject, listAt, textAt, valueAt } from '../../../platform/json.ts';
import {
  HIDDEN,
  isSecret,
  isSecretByOwnName,
  isSecretSetting,
  looksLikeKey,
  type OnSecret,
  textWithoutSecrets,
} from '../../../platform/secret-text.ts';
import { isCommonWord, redact } from '../../../platform/secrets.ts';
import { scriptWithoutSecrets } from './script-secrets.ts';
import { isQuery, suspicionOfText } from './script-words.ts';

/** Kubernetes allows only short words here, and a change would part a Service from its pods. */
const LABEL_FIELDS = new Set(['labels', 'matchLabels', 'selector', 'nodeSelector']);
/** Such as `last-applied-configuration`, which holds the whole object once more. */
const COPY_OF_OBJECT = /"(?:apiVersion|spec)" *:/;
const PYTHON = /^(?:import \w|from [\w.]+ import |def \w+\(|#!.*python)/m;
/** The lists of headers and of parameters. */
const SETTING_LISTS = new Set(['set', 'add', 'headers', 'queryParams', 'parameters']);
const SETTING_HOLDERS = new Set([...SETTING_LISTS, 'env', 'dataSources', 'auth']);
/** `${name}`, `$(NAME)` and `$NAME` only say where a secret comes from, and a report where one was. */
const PLACEHOLDER = /^\$(?:\{.+\}|\(.+\)|[A-Z_]+)$|\bredacted\b/;
/** What is put in a Secret or sent on in a header changes no run, so a replay can do without it. */
const PRIVATE_FIELDS: readonly PropertyKey[] = ['data', 'stringData', 'requestHeaderModifier'];
const OTHER_FORMAT = /\.(?:json|ya?ml|toml|ini|conf|cfg|env|properties|xml|html|js|lua|sh|crt|pem)$/;

/** A copy with no password, token, URL credential or `last-applied-configuration`. Of a Secret, only the name is left. */
export function withoutSecrets(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  if (kind === 'Secret') return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  const clean = { ...cleanFields(kind === 'ConfigMap' ? withPossibleScriptsCleaned(object) : object, '') };
  if (kind === 'ConfigMap') delete clean.binaryData;
  if (kind === 'F5BigAnalyzer' && clean.status !== undefined) {
    // A data source may have repeated the password in an error.
    const known = secretsOfSpec(object.spec);
    clean.status = JSON.parse(JSON.stringify(clean.status), (_, value) =>
      typeof value === 'string' ? redact(value, known) : value,
    );
  }
  return clean as KubeObject;
}

function itemsOfLists(document: unknown): unknown[] {
  const items = Array.isArray(document) ? document : valueAt(document, 'items');
  return Array.isArray(items) ? items.flatMap(itemsOfLists) : [document];
}

/** All that a command has read, in which secrets are sought. */
export class ReadInput {
  readonly documents: unknown[] = [];
  /** The values given for placeholders. */
  readonly vars = new Map<string, string>();
  /** Where each placeholder was filled. */
  readonly fills: { readonly name: string; readonly path: readonly PropertyKey[] }[] = [];
  /** Each value of `--set`, as it was typed and as YAML reads it. */
  readonly sets: { readonly typed: string; readonly value: unknown }[] = [];
}

/** Names stay readable in reports and replay commands, even where one is the value of a field such as `authSecret`. */
function namesIn(document: unknown): unknown[] {
  const named = [valueAt(document, 'metadata'), ...listAt(document, 'backends'), ...listAt(document, 'routes')];
  return named.flatMap((each) => [textAt(each, 'name'), textAt(each, 'namespace')]);
}

/** A Secret holds settings too, such as a model's name or a timeout. */
function keysOfSecret(secret: unknown): string[] {
  const valuesAt = (field: string) => Object.values(valueAt(secret, field) ?? {}).map(String);
  const decoded = valuesAt('data').map((text) => Buffer.from(text, 'base64').toString());
  return [...valuesAt('stringData'), ...decoded].filter(looksLikeKey);
}

/** Whether `${name}` stands only in a Secret or a header. Its use as a script's parameter counts neither way. */
function fillsOnlyPrivateFields({ fills }: ReadInput, name: string): boolean {
  const own = fills.filter((fill) => fill.name === name && !fill.path.includes('parameters'));
  return own.length > 0 && own.every(({ path }) => path.some((key) => PRIVATE_FIELDS.includes(key)));
}

/** Whether a `--set` is a secret, or holds one that a search of its text would miss, as in `{password: 'it''s'}`. */
function isSecretSet({ typed, value }: ReadInput['sets'][number], secrets: ReadonlySet<string>): boolean {
  if (typeof value !== 'object' || value === null) return secrets.has(String(value).trim());
  const isDisguised = (part: unknown) => typeof part === 'object' || !typed.includes(String(part));
  return Object.values(value).some((part) => isDisguised(part) && isSecretSet({ typed, value: part }, secrets));
}

/** The secrets in a scenario, its manifests and scripts, and in the flags that changed them. */
export function secretsIn(input: ReadInput): string[] {
  const documents = input.documents.flatMap(itemsOfLists);
  const names = new Set(documents.flatMap(namesIn));
  const secrets = new Set<string>();
  const add = (secret: string) => {
    if (PLACEHOLDER.test(secret) || isQuery(secret)) return;
    // A script or a server may repeat `Bearer abc` as `abc`.
    secrets.add(secret.trim()).add(secret.trim().replace(/^(?:Bearer|Basic|Token) +/i, ''));
  };
  const found = (secret: string) => {
    if (!names.has(secret) || isCommonWord(secret)) add(secret);
  };
  for (const document of documents) {
    valueWithoutSecrets('', document, found);
    for (const spec of [valueAt(document, 'spec'), valueAt(document, 'analyzer')]) secretsOfSpec(spec).forEach(add);
    if (textAt(document, 'kind') === 'Secret') keysOfSecret(document).forEach(found);
  }
  const inDocuments = [...secrets];
  for (const [name, value] of input.vars) {
    // What is in lower case and short may be a namespace or an image's tag, which a replay needs.
    const isKey = looksLikeKey(value) && /[A-Z]|\w{24}/.test(value);
    const isPart = value.length >= 6 && !isCommonWord(value) && inDocuments.some((secret) => secret.includes(value));
    const isPrivate = fillsOnlyPrivateFields(input, name) && isSecret('secret', value);
    if (isSecretByOwnName(name, value) || isKey || isPart || isPrivate) found(value);
    else valueWithoutSecrets(name, value, found);
  }
  for (const set of input.sets) if (isSecretSet(set, secrets)) found(set.typed.replace(/^["']|["']$/g, ''));
  return [...secrets];
}

const isPython = (name: string, text: string) => name.endsWith('.py') || (text.includes('\n') && PYTHON.test(text));

/** An analyzer may name any key as its script. What could be either is cleaned as Python here, and later as text. */
function withPossibleScriptsCleaned(configMap: KubeObject): KubeObject {
  if (!isObject(configMap.data)) return configMap;
  const entries = Object.entries(configMap.data).map(([key, text]) => {
    const mayBeScript = typeof text === 'string' && !OTHER_FORMAT.test(key) && !isPython(key, text);
    return [key, mayBeScript && /["']/.test(text) && suspicionOfText(text) ? scriptWithoutSecrets(text) : text];
  });
  return { ...configMap, data: Object.fromEntries(entries) };
}

/** What holds no secret is shared and not copied, which halves the memory that a large dump takes. */
function cleanFields(fields: Readonly<JsonObject>, parent: string, found?: OnSecret): Readonly<JsonObject> {
  let copy: JsonObject | undefined;
  for (const key in fields) {
    const clean = cleanField(fields, key, parent, found);
    if (clean === fields[key]) continue;
    copy ??= { ...fields };
    copy[key] = clean;
  }
  return copy ?? fields;
}

function cleanField(fields: Readonly<JsonObject>, key: string, parent: string, found?: OnSecret): unknown {
  const value = fields[key];
  if (value === null && found && SETTING_HOLDERS.has(parent)) findInStrayKey(fields, key, parent, found);
  if (isObject(value)) {
    if (LABEL_FIELDS.has(key)) return value;
    if (key === 'annotations') return cleanAnnotations(value, found);
  }
  // Variables, headers and script parameters give their name in a field beside the value.
  const beside = key === 'value' ? (fields.name ?? fields.key ?? parent) : undefined;
  const name = typeof beside === 'string' ? beside : key;
  const isSetting = key === 'value' ? SETTING_LISTS.has(parent) : parent === 'headers';
  const isHidden = isSetting && typeof value === 'string' && isSecretSetting(name, value);
  return isHidden ? hidden(value, found) : valueWithoutSecrets(name, value, found);
}

/** In braces, `password:abc` and the end of `password: ab,c` are keys with no value, which an error would name. */
function findInStrayKey(fields: Readonly<JsonObject>, key: string, parent: string, found: OnSecret): void {
  const keys = Object.keys(fields);
  const previous = keys[keys.indexOf(key) - 1] ?? '';
  const [, name, value] = /^([\w-]+):(.+)/.exec(key) ?? [];
  if (name) cleanField({ ...fields, [name]: value }, name, parent, found);
  else if (fields[previous] && cleanField(fields, previous, parent) === HIDDEN) found(key);
}

function hidden(secret: string | number, found?: OnSecret): string {
  found?.(String(secret));
  return HIDDEN;
}

/** The value of a field of this name, with no secret in it. */
export function valueWithoutSecrets(name: string, value: unknown, found?: OnSecret): unknown {
  if (typeof value === 'string') {
    if (!name.endsWith('.py') && isSecret(name, value)) return hidden(value, found);
    if (name === 'endpoint' && /^[^/]+@/.test(value)) return textWithoutSecrets(`://${value}`, found).slice(3);
    return isPython(name, value) ? scriptWithoutSecrets(value, found) : textWithoutSecrets(value, found);
  }
  if (typeof value === 'number')
    return isSecret(name, HIDDEN) && isSecret(name, String(value)) ? hidden(value, found) : value;
  if (!Array.isArray(value)) return isObject(value) ? cleanFields(value, name, found) : value;
  const items = value.map((item, index) => valueWithoutSecrets(flagBefore(value, index) ?? name, item, found));
  return items.every((item, index) => item === value[index]) ? value : items;
}

const isFlag = (item: unknown): item is string => typeof item === 'string' && /^--?[\w-]+$/.test(item);

/** In `["--api-key", "abc"]`, the flag names the value. */
function flagBefore(list: readonly unknown[], index: number): string | undefined {
  const previous = index > 0 ? list[index - 1] : undefined;
  return isFlag(previous) && !isFlag(list[index]) ? previous : undefined;
}

function cleanAnnotations(annotations: JsonObject, found?: OnSecret): JsonObject {
  return Object.fromEntries(
    Object.entries(annotations).flatMap(([key, value]) => {
      if (key === WEIGHTS_ANNOTATION) return [[key, value]];
      const isCopy = key.includes('last-applied') || (typeof value === 'string' && COPY_OF_OBJECT.test(value));
      return isCopy ? [] : [[key, valueWithoutSecrets(key, value, found)]];
    }),
  );
}
