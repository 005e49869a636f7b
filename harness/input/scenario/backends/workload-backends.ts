import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import {
  flavourNamed,
  MODEL_SERVERS,
  SERVER_FLAVOURS,
  type ServerName,
} from '../../../../mocks/exporters/servers/flavours.ts';
import { GPUS } from '../../../../mocks/server/gpus.ts';
import { groupBy } from '../../../../platform/grouping.ts';
import { isObject, type JsonObject, valueAt } from '../../../../platform/json.ts';
import { sum } from '../../../../platform/numbers.ts';
import { listOf, shown } from '../../../../platform/wording.ts';
import { resized } from '../../../model/scenario.ts';
import { selects } from '../../cluster/labels.ts';
import { nimCacheOf, serverLineOf } from '../../cluster/pod-facts.ts';
import type { Declared } from '../../cluster/pod-life.ts';
import { type Front, type ServedWorkload, servedWorkloads } from '../../cluster/served-workloads.ts';
import type { Unmodelled } from '../../cluster/server-flags.ts';
import type { ClusterView } from '../../cluster/view.ts';
import { titleOf, WORKLOAD_KINDS, type Workload, warnOfRefusal } from '../../cluster/workloads.ts';
import { describePath, Field, type KeyPath, Overlay } from '../../document/field.ts';
import { fieldOf } from '../../document/reads.ts';
import { builtInModelsNear } from '../models/specifications.ts';
import { MEASURED_KEYS } from './pod-hardware.ts';

/** A backend that is yet to be checked: an item of `backends`, a workload, or the one laid over the other. */
export interface BackendSource extends Partial<Pick<ServedWorkload, 'id' | 'services' | 'names'>> {
  readonly field: Field;
  readonly namespace?: string;
  readonly workload?: Workload;
  readonly declared?: Declared;
}

const writtenAt = ({ owner }: Workload) => fieldOf(owner) as Field;

/** Each name that `backends` or a route has, with its namespace, and the first item of `backends` of each name. */
export function frontsOf(items: readonly Field[], mentions: readonly Front[], view: ClusterView) {
  const homes = new Map(mentions.map(({ name, namespace }) => [name, namespace]));
  const written = new Map(
    [...groupBy(items, (field) => field.at('name').text ?? '')].map(([name, [first]]) => [name, first]),
  );
  // An item with no `server` still finds its Service, in whatever namespace, when no route names it.
  const services = new Map(view.list('Service').map(({ metadata }) => [metadata.name, metadata.namespace]));
  const homeOf = (name: string) =>
    written.get(name)?.has('server') || view.frontOf('default', name) ? undefined : services.get(name);
  const fronts = [...new Set([...written.keys(), ...homes.keys()])].map((name) => ({
    name,
    namespace: written.get(name)?.at('namespace').text ?? homes.get(name) ?? homeOf(name) ?? 'default',
    isRouted: homes.has(name),
    isDescribed: written.get(name)?.has('server'),
    hasOwnWorkers: written.get(name)?.has('workers'),
  }));
  return { fronts, written };
}

/** The workloads that the routes lead to, with the items of `backends` laid over them, and the other items. */
export function backendSources(list: Field, mentions: readonly Front[], view: ClusterView): BackendSource[] {
  const items = list.items();
  const { fronts, written } = frontsOf(items, mentions, view);
  const served = servedWorkloads(fronts, view);
  refuseRepeats(view);
  const sources = served.map((each): BackendSource => {
    checkWorkload(each, view);
    const overrides = each.names.flatMap((name) => written.get(name) ?? []);
    const { id, services, names, namespace, workload, facts } = each;
    const declared = { workload, facts, line: serverLineOf(workload.pod, view) };
    return { id, services, names, namespace, workload, declared, field: withOverrides(each, overrides, list) };
  });
  // The order is that of `backends`, and then that of the routes.
  const places = new Map(fronts.map(({ name }, place) => [name, place]));
  const placeOf = ({ field }: BackendSource) => places.get(field.at('name').text ?? '') ?? Infinity;
  const used = new Set(served.flatMap(({ names }) => names.map((name) => written.get(name))));
  const own = items.filter((field) => !used.has(field)).map((field) => ({ field }));
  for (const { field } of own.filter((each) => each.field.has('standsFor'))) {
    const name = field.at('name').text;
    field.warn('stale-override', `${name} stands for a workload that the manifests no longer have`, `${name} has gone`);
  }
  return [...sources, ...own].sort((a, b) => placeOf(a) - placeOf(b) || 0);
}

/** A kustomization's patch looks like a second definition, and either alone would be the wrong one. */
function refuseRepeats(view: ClusterView): void {
  for (const object of Object.keys(WORKLOAD_KINDS).flatMap((kind) => view.list(kind))) {
    const [first, ...repeats] = view.versionsOf(object).map((version) => fieldOf(version.object) as Field);
    for (const repeat of repeats) {
      const message = `${object.kind} ${object.metadata.name} is already defined at ${first?.where()}`;
      repeat.at('metadata', 'name').report(`${message}; for an overlay, write {kustomize: FOLDER}`);
    }
  }
}

/** A slip that a cluster refuses, and what a run cannot follow. */
function checkWorkload({ workload, facts, unmodelled }: ServedWorkload, view: ClusterView): void {
  const field = writtenAt(workload);
  if (!selects(field.at('spec', 'selector').value, workload.pod.metadata.labels))
    warnOfRefusal(workload.owner.spec, 'selector', 'it does not match its pods');
  const cache = field.at('spec', 'storage', 'nimCache', 'name');
  if (cache.text && view.list('NIMCache').length > 0 && !nimCacheOf(workload.pod, view))
    cache.warn('cannot-start', `${titleOf(workload)} waits for the NIMCache ${cache.text}, which its namespace lacks`);
  const left = [...facts.unmodelled, ...unmodelled.map((what): Unmodelled => ({ what }))];
  for (const { what, why, field: place = field } of left)
    place.warn('not-modelled', `of ${titleOf(workload)}, a run does not model ${what}${why ? `: ${why}` : ''}`, what);
}

/** An item for one workload wins over an item for a Service that also selects others. */
function withOverrides(served: ServedWorkload, items: readonly Field[], list: Field): Field {
  const peersOf = (item: Field) => served.peers(item.at('name').text ?? '');
  const layers = items.toSorted((a, b) => peersOf(b).length - peersOf(a).length);
  for (const [at, item] of layers.entries()) {
    const twin = layers.slice(0, at).find((other) => peersOf(other).length === peersOf(item).length);
    const differs = (key: string) =>
      key !== 'name' && twin?.has(key) && !isDeepStrictEqual(twin.at(key).value, item.at(key).value);
    for (const key of item.keys().filter(differs))
      item.at(key).report(`differs from that of ${twin?.at('name').text}, which selects the same pods; give it once`);
  }
  const parts = layers.map((item) => partOf(item, peersOf(item), served));
  const own = parts.reduce((under, over) => new Overlay(under, over), list.holding({}));
  const last = parts.at(-1) ?? list;
  const named = own.at('name').text === served.name ? own : new Overlay(own, last.holding({ name: served.name }));
  warnOfStaleOverrides(served, named);
  const field = new Overlay(baseOf(served, named), named);
  const drafts = named.at('speculative').value;
  if (!isObject(drafts) || 'tokens' in drafts) return field;
  // An acceptance alone leaves it to the workload whether tokens are drafted, and how many.
  return new Overlay(field, last.holding({ speculative: { ...drafts, tokens: draftedBy(served.keys) ?? 0 } }));
}

/** What an item of `backends` says of one of the workloads that it stands for. Its `pods` are those of them all. */
function partOf(item: Field, peers: readonly ServedWorkload[], served: ServedWorkload): Field {
  if (peers.length === 1 || !isObject(item.value)) return item;
  const { pods, addresses, autoscaler, ...rest } = item.value;
  const declared = peers.map(({ keys }) => Number(keys.pods));
  const sizes = typeof pods === 'number' && pods >= 0 ? resized(declared, pods) : declared;
  const at = peers.indexOf(served);
  const first = sum(sizes.slice(0, at));
  return item.holding({
    ...rest,
    ...(pods !== undefined && { pods: sizes === declared ? pods : sizes[at] }),
    ...(Array.isArray(addresses) && { addresses: addresses.slice(first, first + (sizes[at] as number)) }),
    ...(at === declared.indexOf(Math.max(...declared)) && { autoscaler }),
  });
}

export const draftedBy = (keys: JsonObject) => valueAt(keys, 'speculative', 'tokens');

const engineOf = (server = '') =>
  Object.hasOwn(MODEL_SERVERS, server) ? SERVER_FLAVOURS[flavourNamed(server as ServerName)].engine : undefined;

const isMeasured = (key: string) => MEASURED_KEYS.some((each) => each === key);

const STANDING_KEYS = ['model', 'gpu', 'gpusPerPod', ...MEASURED_KEYS] as const;
export const STANDS_FOR = z.strictObject(
  Object.fromEntries(
    STANDING_KEYS.map((key) => [
      key,
      z.union([z.string(), z.number()]).optional().describe(`The workload's own ${key}, or \`none\`.`),
    ]),
  ),
);

/** What a workload says of all that a profile or an override can hide, as `standsFor` has it. */
export function standingOf({ facts, keys }: ServedWorkload): JsonObject {
  const names = { model: facts.model, gpu: facts.gpuProduct };
  const said: JsonObject = { gpusPerPod: 1, ...keys, ...names, speculative: draftedBy(keys) };
  return Object.fromEntries(STANDING_KEYS.map((key) => [key, said[key] ?? 'none']));
}

/** Such as a profile that `standsFor` an H100, where the workload now asks for an H200 and the run would not show it. */
function warnOfStaleOverrides(served: ServedWorkload, own: Field): void {
  const { workload, keys, callName } = served;
  const [standsFor, now] = [own.at('standsFor'), standingOf(served)];
  for (const key of standsFor.keys().filter((each) => each in now && standsFor.has(each))) {
    const [was, cover] = [standsFor.at(key), ['profile', key].find((each) => own.has(each))];
    const isAsRun = cover === key && own.at(key).value === keys[key];
    if (!cover || isAsRun || [now[key], keys[key]].includes(was.value)) continue;
    was.warn(
      'stale-override',
      `the ${cover} of ${callName} stands for ${key}: ${was.value}, but ${titleOf(workload)} now has ${now[key]}; renew or remove it, and then standsFor`,
      `${titleOf(workload)} ${key}=${now[key]}`,
    );
  }
  const isHidden = own.has('profile') || isObject(own.at('model').value) || isObject(own.at('gpu').value);
  if (standsFor.isGiven || !isHidden) return;
  const entries = Object.entries(now).filter(([key, value]) => value !== 'none' || !isMeasured(key));
  const advice = `give ${callName} standsFor: {${entries.map((each) => each.join(': ')).join(', ')}}`;
  own.note(
    'backend-overridden',
    `backends hides the model or GPU of ${titleOf(workload)}; so that a change fails, ${advice}`,
  );
}

/** The workload's keys, with their problems reported at it. What `own` must supply and does not is reported here. */
function baseOf({ workload, facts, keys, callName }: ServedWorkload, own: Field): Field {
  const [title, field] = [titleOf(workload), writtenAt(workload)];
  const place = field.place();
  const locate = (path: KeyPath) => ({ ...place, field: [title, describePath(path)].filter(Boolean).join(', ') });
  const isNamed = facts.isDynamoFrontend || own.has('model', 'servedName');
  const servedNames = isNamed ? undefined : facts.servedNames;
  const base = new Field({ ...keys, servedNames }, { ...field.origin, locate });
  const hasProfile = own.has('profile');
  const named = { server: facts.otherServer, model: facts.model, gpu: facts.gpuProduct };
  const supply = {
    server: `server: ${listOf(Object.keys(MODEL_SERVERS))}`,
    model: `model: {config: FILE} with its config.json, a profile from weighbridge calibrate, or another model: ${builtInModelsNear(facts.model ?? '')}`,
    gpu: `gpu: ${listOf(Object.keys(GPUS))}, a GPU's specifications, or a profile from weighbridge calibrate`,
  };
  for (const key of facts.isDynamoFrontend ? [] : (['server', 'model', 'gpu'] as const)) {
    const [found, given] = [named[key], own.at(key)];
    if (found && given.text !== undefined && given.text !== keys[key] && !own.has('standsFor', key))
      given.warn('backend-overridden', `${title} has the ${key} ${found}, and is run with ${given.text} in its place`);
    if (key in keys || given.isGiven || (hasProfile && key !== 'server')) continue;
    const lack = found ? `${shown(found)} is not built in` : 'the manifests do not say which';
    base.at(key).report(`${lack}; under backends, give ${callName} ${supply[key]}`);
    field.origin.findings.close(base.at(key).place());
    field.origin.findings.close(own.at(key).place());
  }
  const [engine, ownEngine] = [facts.server, own.at('server').text].map(engineOf);
  const warn = (what: string, detail: string) => field.warn('not-modelled', `${title} ${what}`, detail);
  // A NIM may hold any engine.
  if (engine && ownEngine && engine !== ownEngine && !facts.server?.startsWith('nim'))
    warn(`runs ${facts.server}, and backends gives it another server`, `server=${facts.server}`);
  if (facts.isGpuShared && !hasProfile && !own.has('podsPerGpu'))
    warn(`shares its GPU, and is run with a whole one; under backends, give ${callName} podsPerGpu`, 'a shared GPU');

  const note = (what: string) => own.note('backend-overridden', `${what} of ${title}`);
  const isOverride = (key: string) =>
    !(key in named) && key in keys && (key !== 'speculative' || own.has(key, 'tokens'));
  for (const key of own.keys().filter(isOverride)) {
    const { value } = own.at(key);
    if (isDeepStrictEqual(keys[key], value)) continue;
    note(`backends gives ${callName} ${key}: ${shown(value)}, in place of the ${shown(keys[key])}`);
  }
  if (!hasProfile) return base;

  const measured = MEASURED_KEYS.filter((key) => key in keys);
  if (measured.length > 0) note(`the profile of ${callName} stands in for the ${listOf(measured, 'and')}`);
  return base.holding(Object.fromEntries(Object.entries({ ...keys, servedNames }).filter(([key]) => !isMeasured(key))));
}
