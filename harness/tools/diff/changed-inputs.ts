import { basename, dirname, isAbsolute, relative } from 'node:path';
import { pairUp } from '../../../platform/grouping.ts';
import { isObject, sortedJson, textAt, valueAt } from '../../../platform/json.ts';
import { isSecret, textWithoutSecrets } from '../../../platform/secret-text.ts';
import { isSetting } from '../../input/cluster/server-flags.ts';
import { describePath, type KeyPath } from '../../input/document/field.ts';
import { backendOf } from '../../model/pods.ts';
import type { Scenario } from '../../model/scenario.ts';
import { fingerprintOf } from '../../parallel/shards/fingerprint.ts';
import { bothOf, type Sides } from './simulated.ts';

const MAX_KEYS_NAMED = 6;
/** The result may be posted on a pull request, so a value is shown only where it can be no secret. */
const MAY_HOLD_SECRET =
  /(^|\.)(data|stringData|envs?|auth|vars|endpoint|username|password|parameters|args|command)\b|[hH]eader|queryParams/;
const PLAIN_VALUE = /^[\w.:%/+-]{1,40}$/;
/** These are named last, and never as the cause of a verdict while there is another. */
const SELDOM_MATTERS =
  /^(description|tags|name|manifests|accept|status|data)\b|metadata\.|\.(image|securityContext|tolerations|volume|resources\.requests)/;

export interface Change {
  /** Such as `chat.yaml: Deployment llama: spec.replicas: 3 → 1`. */
  readonly text: string;
  /** The route, backend or object that it is about. */
  readonly about?: string | undefined;
  readonly kind?: string | undefined;
  readonly key: string;
  readonly values: Sides<unknown>;
}

export const mayMatter = ({ key }: Change) => !SELDOM_MATTERS.test(key);

/** By flag, all up to the next, however it is split into words and lines. */
function flagsIn(words: unknown): Record<string, string> {
  const [start = '', ...flags] = ` ${[words].flat().join(' ')}`.split(/\s(?=--[a-z][\w-]*(?:[=\s]|$))/);
  const named = flags.map((text) => /^([\w-]+)=?(.*)/s.exec(text)?.slice(1) ?? []);
  return Object.fromEntries(
    [['', start], ...named].map(([flag, value = '']) => [flag, value.replace(/\\\n/g, '').trim() || (flag && 'set')]),
  );
}

function* differences(
  values: Sides<unknown>,
  path: KeyPath = [],
): Generator<{ path: KeyPath; values: Sides<unknown> }> {
  const [from, to] = values;
  const areAll = (is: (value: unknown) => boolean) => values.every((value) => is(value) || value === undefined);
  if (from === to) return;
  if (areAll(Array.isArray) && ['args', 'command'].includes(String(path.at(-1)))) {
    yield* differences(bothOf(values, flagsIn), path);
  } else if (areAll(Array.isArray)) {
    const items = bothOf(values, (list) => [...((list ?? []) as unknown[]).entries()]);
    for (const [was, now] of pairUp(
      ...items,
      ([, item]) => sortedJson(item),
      ([, item]) => textAt(item, 'name'),
      Boolean,
    ))
      yield* differences([was?.[1], now?.[1]], [...path, (now ?? was)?.[0] ?? 0]);
  } else if (areAll(isObject)) {
    for (const key of Object.keys({ ...(to as object), ...(from as object) }))
      yield* differences([valueAt(from, key), valueAt(to, key)], key === '' ? path : [...path, key]);
  } else yield { path, values };
}

function describe(key: string, values: Sides<unknown>): string {
  const texts = values.map((value) => String(value ?? 'unset'));
  const isPlain = (text: string) => PLAIN_VALUE.test(text) && textWithoutSecrets(text) === text && !isSecret(key, text);
  const isNumber = isSetting(key.split('.--')[1] ?? '') && texts.every((text) => /^([\d.]+|(un)?set)$/.test(text));
  const name = key.replace('.--', ' --');
  return isNumber || (!MAY_HOLD_SECRET.test(key) && texts.every(isPlain)) ? `${name}: ${texts.join(' → ')}` : name;
}

export const titleOf = (value: unknown) => `${textAt(value, 'kind')} ${textAt(value, 'metadata', 'name')}`;

function aboutOf(document: unknown, path: KeyPath): string | undefined {
  const item = valueAt(document, ...path.slice(0, 2));
  const pod = textAt(item, 'pod');
  return textAt(document, 'kind')
    ? (textAt(document, 'spec', 'scaleTargetRef', 'name') ?? textAt(document, 'metadata', 'name'))
    : (['route', 'backend', 'name'].map((key) => textAt(item, key)).find(Boolean) ?? (pod && backendOf(pod)));
}

function changesIn(start: string, documents: Sides<unknown>): Change[] {
  const kind = textAt(documents[1], 'kind');
  const changes = [...differences(documents)].map(({ path, values }) => {
    const key = describePath(path);
    const about = aboutOf(documents[values[1] === undefined ? 0 : 1], path);
    return { text: `${start}: ${describe(key, values)}`, about, kind, key, values };
  });
  return changes
    .sort((a, b) => Number(mayMatter(b)) - Number(mayMatter(a)))
    .map((change, at) =>
      at < MAX_KEYS_NAMED ? change : { ...change, text: `${start}: ${changes.length - MAX_KEYS_NAMED} more keys` },
    );
}

/** Each key that differs in the scenario or an object, whichever file or chart holds that, and each other file. */
export function changedInputs(sides: Sides<Scenario>): Change[] {
  const [before, after] = bothOf(sides, (scenario) => {
    const isInBoth = (path: string) => isAbsolute(path) && sides.every(({ inputFiles }) => inputFiles.includes(path));
    const nameOf = (path: string) => (isInBoth(path) ? path : relative(dirname(scenario.file), path));
    const [own, ...objects] = scenario.documents().map(({ file, value }) => ({ name: nameOf(file), value }));
    const files = scenario.fileKeys
      .filter(({ key }) => key[0] !== 'manifests' && (key[0] !== 'events' || key[2] !== 'file'))
      .map(({ path }) => ({ name: nameOf(path), digest: fingerprintOf([path])[0]?.sha256 }));
    return { own: own?.value, objects, files };
  });
  const whole = (text: string, about?: string): Change => ({ text, about, key: '', values: [undefined, undefined] });
  const objects = pairUp(
    before.objects,
    after.objects,
    ({ value }) => `${titleOf(value)} ${textAt(value, 'metadata', 'namespace')}`,
    ({ value }) => titleOf(value),
    ({ value }) => textAt(value, 'kind'),
  ).flatMap(([was, now]) => {
    const { name, value } = now ?? was ?? {};
    const start = `${name}: ${titleOf(value)}`;
    if (was && now) return changesIn(start, [was.value, now.value]);
    return whole(`${start} is ${now ? 'new' : 'gone'}`, aboutOf(value, []));
  });
  const files = pairUp(
    before.files,
    after.files,
    ({ digest }) => digest,
    ({ name }) => name,
  ).flatMap(([was, now]) => {
    if (was && now) return was.digest === now.digest ? [] : whole(now.name);
    return whole(now ? `${now.name} is new` : `${was?.name} is no longer read`);
  });
  return [...changesIn(basename(sides[1].file), [before.own, after.own]), ...objects, ...files];
}
