import { secretsOfSpec } from '../../../analyzer/spec.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { isObject, type JsonObject, textAt, valueAt } from '../../../platform/json.ts';
import {
  HIDDEN,
  isSecret,
  isSecretSetting,
  looksLikeKey,
  type OnSecret,
  textWithoutSecrets,
} from '../../../platform/secret-text.ts';
import { HIDDEN_IN_REPORTS, isCommonWord, redact } from '../../../platform/secrets.ts';
import { scriptWithoutSecrets } from './script-secrets.ts';
import { isQuery, mentionIn } from './script-words.ts';

/** Kubernetes allows only short words here, and a change would part a Service from its pods. */
const LABEL_FIELDS = new Set(['labels', 'matchLabels', 'selector', 'nodeSelector']);
/** Such as `last-applied-configuration`, which holds the whole object once more. */
const COPY_OF_OBJECT = /"(?:apiVersion|spec)" *:/;
const PYTHON = /^(?:import \w|from [\w.]+ import |def \w+\(|#!.*python)/m;
/** The lists of headers and of parameters. */
const SETTING_LISTS = new Set(['set', 'add', 'headers', 'queryParams', 'parameters']);
/** `${name}`, `$(NAME)` and `$NAME` only say where a secret comes from. */
const REFERENCE = /\$[{(A-Z]/;
const OTHER_FORMAT = /\.(?:json|ya?ml|toml|ini|conf|cfg|env|properties|xml|html|js|lua|sh|crt|pem)$/;

/** A copy with no password, token, URL credential or `last-applied-configuration`. Of a Secret, only the name is left. */
export function withoutSecrets(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  if (kind === 'Secret') return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  const clean = { ...cleanFields(kind === 'ConfigMap' ? withOddScriptsCleaned(object) : object, '') };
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

/** The value of a field of this name, with no secret in it. */
export const valueWithoutSecrets = (name: string, value: unknown) => cleanValue(name, value);

function unlisted(document: unknown): unknown[] {
  const items = Array.isArray(document) ? document : valueAt(document, 'items');
  return Array.isArray(items) ? items.flatMap(unlisted) : [document];
}

/** The secrets in a scenario and its manifests, and those of the values that filled their placeholders. */
export function secretsIn(documents: readonly unknown[], vars: ReadonlyMap<string, string> = new Map()): string[] {
  const secrets = new Set<string>();
  const found = (secret: string) => {
    if (REFERENCE.test(secret.slice(0, 2)) || isQuery(secret) || secret.includes(HIDDEN_IN_REPORTS)) return;
    // A script or a server may repeat `Bearer abc` as `abc`.
    secrets.add(secret.trim()).add(secret.trim().replace(/^(?:Bearer|Basic|Token) +/i, ''));
  };
  for (const document of documents.flatMap(unlisted)) {
    cleanValue('', document, found);
    for (const spec of [valueAt(document, 'spec'), valueAt(document, 'analyzer')]) secretsOfSpec(spec).forEach(found);
    if (textAt(document, 'kind') !== 'Secret') continue;
    for (const field of ['data', 'stringData']) {
      for (const [key, text] of Object.entries(valueAt(document, field) ?? {})) {
        if (typeof text === 'string' && !/user|name|host|url/i.test(key)) found(text);
      }
    }
  }
  const inDocuments = [...secrets];
  for (const [name, value] of vars) {
    // What is in lower case and short may be a namespace or an image's tag, which a replay needs.
    const isKey = looksLikeKey(value) && /[A-Z]|\w{24}/.test(value);
    const isPart = value.length >= 6 && !isCommonWord(value) && inDocuments.some((secret) => secret.includes(value));
    if (isKey || isPart) found(value);
    else cleanValue(name, value, found);
  }
  return [...secrets];
}

const isPython = (name: string, text: string) => name.endsWith('.py') || (text.includes('\n') && PYTHON.test(text));

/** An analyzer may name any key as its script. What could be either is cleaned as Python here, and later as text. */
function withOddScriptsCleaned(configMap: KubeObject): KubeObject {
  if (!isObject(configMap.data)) return configMap;
  const entries = Object.entries(configMap.data).map(([key, text]) => {
    const isOdd = typeof text === 'string' && !OTHER_FORMAT.test(key) && !isPython(key, text);
    return [key, isOdd && /["']/.test(text) && mentionIn(text) ? scriptWithoutSecrets(text) : text];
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
  if (isObject(value)) {
    if (LABEL_FIELDS.has(key)) return value;
    if (key === 'annotations') return cleanAnnotations(value, found);
  }
  // Variables, headers and script parameters give their name in a field beside the value.
  const name = key === 'value' ? (fields.name ?? fields.key) : undefined;
  if (typeof name !== 'string') return cleanValue(key, value, found);
  const isHidden = SETTING_LISTS.has(parent) && typeof value === 'string' && isSecretSetting(name, value);
  return isHidden ? hidden(value, found) : cleanValue(name, value, found);
}

function hidden(secret: string | number, found?: OnSecret): string {
  found?.(String(secret));
  return HIDDEN;
}

function cleanValue(name: string, value: unknown, found?: OnSecret): unknown {
  if (typeof value === 'string') {
    if (!name.endsWith('.py') && isSecret(name, value)) return hidden(value, found);
    return isPython(name, value) ? scriptWithoutSecrets(value, found) : textWithoutSecrets(value, found);
  }
  if (typeof value === 'number')
    return isSecret(name, HIDDEN) && isSecret(name, String(value)) ? hidden(value, found) : value;
  if (!Array.isArray(value)) return isObject(value) ? cleanFields(value, name, found) : value;
  const items = value.map((item, index) => cleanValue(flagBefore(value, index) ?? name, item, found));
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
      return isCopy ? [] : [[key, cleanValue(key, value, found)]];
    }),
  );
}
