import { credentialsOf, redact } from '../../../analyzer/script/redact.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { isObject, type JsonObject } from '../../../platform/json.ts';
import { scriptWithoutSecrets } from './script-secrets.ts';
import { mentionIn } from './script-words.ts';
import { HIDDEN, isSecret, textWithoutSecrets } from './secret-text.ts';

/** Kubernetes allows only short words here, and a change would part a Service from its pods. */
const LABEL_FIELDS = new Set(['labels', 'matchLabels', 'selector', 'nodeSelector']);
/** Such as `last-applied-configuration`, which holds the whole object once more. */
const COPY_OF_OBJECT = /"(?:apiVersion|spec)" *:/;
const PYTHON = /^(?:import \w|from [\w.]+ import |def \w+\(|#!.*python)/m;
const OTHER_FORMAT = /\.(?:json|ya?ml|toml|ini|conf|cfg|env|properties|xml|html|js|lua|sh|crt|pem)$/;

/** A copy with no password, token, URL credential or `last-applied-configuration`. Of a Secret, only the name is left. */
export function withoutSecrets(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  if (kind === 'Secret') return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  const clean = { ...cleanFields(kind === 'ConfigMap' ? withOddScriptsCleaned(object) : object) };
  if (kind === 'ConfigMap') delete clean.binaryData;
  if (kind === 'F5BigAnalyzer' && clean.status !== undefined) {
    // A data source may have repeated the password in an error.
    const known = credentialsOf(object);
    clean.status = JSON.parse(JSON.stringify(clean.status), (_, value) =>
      typeof value === 'string' ? redact(value, known) : value,
    );
  }
  return clean as KubeObject;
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
function cleanFields(fields: Readonly<JsonObject>): Readonly<JsonObject> {
  let copy: JsonObject | undefined;
  for (const key in fields) {
    const clean = cleanField(fields, key, fields[key]);
    if (clean === fields[key]) continue;
    copy ??= { ...fields };
    copy[key] = clean;
  }
  return copy ?? fields;
}

function cleanField(fields: Readonly<JsonObject>, key: string, value: unknown): unknown {
  if (isObject(value)) {
    if (LABEL_FIELDS.has(key)) return value;
    if (key === 'annotations') return cleanAnnotations(value);
  }
  // Variables, headers and script parameters give their name in a field beside the value.
  const name = key === 'value' ? (fields.name ?? fields.key) : key;
  return cleanValue(typeof name === 'string' ? name : key, value);
}

function cleanValue(name: string, value: unknown): unknown {
  if (typeof value === 'string') {
    if (!name.endsWith('.py') && isSecret(name, value)) return HIDDEN;
    return isPython(name, value) ? scriptWithoutSecrets(value) : textWithoutSecrets(value);
  }
  if (typeof value === 'number') return isSecret(name, HIDDEN) && isSecret(name, String(value)) ? HIDDEN : value;
  if (!Array.isArray(value)) return isObject(value) ? cleanFields(value) : value;
  const items = value.map((item, index) => cleanValue(flagBefore(value, index) ?? name, item));
  return items.every((item, index) => item === value[index]) ? value : items;
}

const isFlag = (item: unknown): item is string => typeof item === 'string' && /^--?[\w-]+$/.test(item);

/** In `["--api-key", "abc"]`, the flag names the value. */
function flagBefore(list: readonly unknown[], index: number): string | undefined {
  const previous = index > 0 ? list[index - 1] : undefined;
  return isFlag(previous) && !isFlag(list[index]) ? previous : undefined;
}

function cleanAnnotations(annotations: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(annotations).flatMap(([key, value]) => {
      if (key === WEIGHTS_ANNOTATION) return [[key, value]];
      const isCopy = key.includes('last-applied') || (typeof value === 'string' && COPY_OF_OBJECT.test(value));
      return isCopy ? [] : [[key, cleanValue(key, value)]];
    }),
  );
}
