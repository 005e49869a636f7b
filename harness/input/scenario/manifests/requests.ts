import * as z from 'zod';
import { type KubeObject, namespaceOf, objectId } from '../../../../platform/cluster.ts';
import { groupBy } from '../../../../platform/grouping.ts';
import { listAt, valueAt } from '../../../../platform/json.ts';
import { backendRefsByRule, type RouteRef, routeId } from '../../../../platform/routes.ts';
import { listOf } from '../../../../platform/wording.ts';
import type { LoadPlan, LoadTarget, Window } from '../../../model/scenario.ts';
import { attachmentOf, covers, hears, hostnamesOf, type Listener, NO_PARENT } from '../../cluster/gateways.ts';
import {
  filterOf,
  isHeardAt,
  type LiveRoute,
  type Match,
  matchesOf,
  REGEX,
  RouteTable,
  rewritten,
  signatureOf,
} from '../../cluster/route-table.ts';
import type { ClusterView } from '../../cluster/view.ts';
import type { Field } from '../../document/field.ts';
import type { Manifest } from './manifests.ts';
import { routesAmong } from './manifests.ts';

const API_PATHS = ['/v1/chat/completions', '/v1/completions', '/v1/responses', '/v1/messages'];
const USUAL_PATHS = API_PATHS.slice(0, 2);
/** These make no tokens. */
const OTHER_PAGE = /\/(healthz?|ready|live|ping|metrics|version|models|docs|(de)?tokenize)\/?$/;

export const REQUEST = z.strictObject({
  host: z
    .string()
    .regex(/^[\w.-]+(:\d+)?$/, 'expected a host, such as llm.example.com or llm.example.com:8443')
    .optional()
    .describe('Its host, perhaps with a port. By default, the first hostname of `route`.'),
  path: z
    .string()
    .regex(/^\//, 'must start with /')
    .max(4096)
    .optional()
    .describe(
      `Its path, with any query. By default \`${USUAL_PATHS[0]}\`, or if no rule takes that, \`${USUAL_PATHS[1]}\`.`,
    ),
  headers: z.record(z.string(), z.string()).optional().describe('Its headers. The method is POST.'),
  model: z.string().min(1).optional().describe('The model that it asks for. By default, whichever a pod has.'),
});
export type Request = z.output<typeof REQUEST>;

/** Objects that are in the cluster for a time: those that it starts with, or those of an event. */
export interface Applied extends Window {
  readonly manifests: readonly Manifest[];
}

const refOf = (object: KubeObject): RouteRef => ({
  kind: 'HTTPRoute',
  namespace: namespaceOf(object),
  name: object.metadata.name,
});
const titleOf = ({ route, rule }: Match) => `rule ${rule} of ${objectId(route.object)}`;
const isAt = (atMs: number) => (window: Window) => window.fromMs <= atMs && atMs < window.untilMs;

/** The start of a window, and each time inside it at which one of the others begins or ends. */
function edgesIn(window: Window, others: readonly Window[]): number[] {
  const edgesMs = others.flatMap(({ fromMs, untilMs }) => [fromMs, untilMs]).filter((atMs) => isAt(atMs)(window));
  return [...new Set([window.fromMs, ...edgesMs])].sort((a, b) => a - b);
}

/**
 * Why a rule gives a request to no model, as when it sends `/llama/v1/completions` on with its prefix. A path such as
 * `/chat`, which ends in none of the API's, is taken to be served unless it is rewritten.
 */
function faultOf(match: Match, target: string): string | undefined {
  if (filterOf(match, 'RequestRedirect')) return `${titleOf(match)} redirects it`;
  const [path = ''] = target.split('?');
  const sent = rewritten(path, match);
  // KServe's Hugging Face server has the API under this prefix.
  const isPredictor = backendRefsByRule(match.route.object)[match.rule]?.some(({ name }) =>
    name.endsWith('-predictor'),
  );
  if (isPredictor && API_PATHS.some((own) => sent === `/openai${own}`)) return undefined;
  if (API_PATHS.includes(sent) || (sent === path && !API_PATHS.some((own) => path.endsWith(own)))) return undefined;
  return `${titleOf(match)} sends ${path} on as ${sent}, which is no path of a model server's API`;
}

/** The path that a client would give for this match: the API's own where that matches, or else one that works. */
function likelyPathOf(match: Match): string {
  if (match.type !== 'PathPrefix') return match.path;
  const own = USUAL_PATHS.find((path) => match.path !== '' && `${path}/`.startsWith(`${match.path}/`));
  const tails = API_PATHS.flatMap((path) => [...path.matchAll(/\/|$/g)].map(({ index }) => path.slice(index)));
  const paths = tails.map((tail) => match.path + tail);
  return own ?? paths.find((path) => !faultOf(match, path)) ?? (paths[0] as string);
}

/** Secure listeners come first, since a plain one often only redirects. */
const rankOf = ({ place }: Listener) => (place === 443 ? 0 : place === 80 ? 1 : 2);

/** Finds the rule that takes a load's requests, as the HTTPRoutes come and go. */
export class Routing {
  private readonly versions = new Map<string, LiveRoute[]>();
  private readonly table: RouteTable;

  /** Warns of each route that no Gateway takes, and of each rule that another hides. */
  constructor(applied: readonly Applied[], view: ClusterView) {
    const all = applied
      .toSorted((a, b) => a.fromMs - b.fromMs)
      .flatMap(({ manifests, fromMs, untilMs }) =>
        routesAmong(manifests).map((route) => ({ ...route, fromMs, untilMs, listeners: listenersOf(route, view) })),
      )
      .filter(({ object }) => object.kind === 'HTTPRoute');
    const fields = new Map(all.map(({ object, field }) => [object, field]));
    for (const [id, layers] of groupBy(all, ({ object }) => objectId(object))) {
      const versions: LiveRoute[] = [];
      for (const fromMs of edgesIn({ fromMs: 0, untilMs: Infinity }, layers)) {
        const [last, layer] = [versions.at(-1), layers.findLast(isAt(fromMs))];
        const isLive = last?.untilMs === Infinity;
        if (isLive) versions[versions.length - 1] = { ...last, untilMs: fromMs };
        if (layer) versions.push({ ...layer, fromMs, untilMs: Infinity, createdMs: isLive ? last.createdMs : fromMs });
      }
      this.versions.set(id, versions);
    }
    const routes = [...this.versions.values()].flat();
    this.table = new RouteTable(routes);
    for (const route of routes) this.warnOfHiddenRules(route, fields.get(route.object) as Field);
  }

  /** Where a load that names its rule goes. The rule's filters still act on it. */
  ofRule(route: RouteRef, rule: number, window: Window): Pick<LoadPlan, 'target' | 'moves'> {
    const versions = this.versions.get(routeId(route)) ?? [];
    return follow(edgesIn(window, versions), (atMs) => {
      const version = versions.find(isAt(atMs));
      const matches = version ? matchesOf(version, rule) : [];
      const isFiltered = (match: Match) => filterOf(match, 'RequestRedirect') ?? filterOf(match, 'URLRewrite');
      const faults = matches.map((match) =>
        isFiltered(match) && match.type !== REGEX ? faultOf(match, likelyPathOf(match)) : undefined,
      );
      return faults[0] && faults.every(Boolean) ? { notFound: faults[0], of: { route, rule } } : { route, rule };
    });
  }

  /** Where a request goes. `named` says to which listeners it is sent. */
  ofRequest(field: Field, request: Request, named: RouteRef | undefined, window: Window) {
    const own = (named && this.versions.get(routeId(named))) ?? [];
    const [host = '', port] = (request.host?.toLowerCase() ?? (own[0] && hostsOf(own[0])[0]) ?? '').split(':');
    const given = Object.entries({ 'content-type': 'application/json', ...request.headers });
    const headers = new Map(given.map(([name, value]) => [name.toLowerCase(), value]));
    const tried = (request.path ? [request.path] : USUAL_PATHS).map((path) => ({
      path,
      found: this.table.matching({ method: 'POST', host, path, headers }),
    }));
    const { path, found } = tried.find((each) => each.found.length > 0) ?? (tried[0] as (typeof tried)[0]);
    const isOnPort = ({ place, all }: Listener) =>
      String(place) === port || !all.some((listener) => String(valueAt(listener, 'port')) === port);
    const entrances = (named ? own : found.map(({ route }) => route))
      .flatMap(({ listeners }) => listeners)
      .filter((listener) => isOnPort(listener) && (named || hears(listener, host)));
    const places = [...new Map(entrances.map((each) => [`${each.gateway} ${each.place}`, each])).values()];
    const byPlace = places
      .sort((a, b) => rankOf(a) - rankOf(b))
      .map((place) => ({ place, matches: found.filter((match) => isHeardAt(match, place, host)) }));
    const isOwn = ({ route }: Match) => own.includes(route);
    const rivals = byPlace.flatMap(({ matches }) => matches.map(({ route }) => route));
    return follow(edgesIn(window, rivals), (atMs): LoadTarget => {
      const winners = byPlace.flatMap(({ place, matches }) => {
        const live = matches.filter(({ route }) => isAt(atMs)(route));
        const [first] = live;
        if (!first) return [];
        warnOfOpenOrder(field, first, live);
        // Routes with no parent may well be on different Gateways, so the named one wins a tie.
        const isTied = (other: Match) => isOwn(other) && signatureOf(other) === signatureOf(first);
        const tied = place === NO_PARENT ? live.find(isTied) : undefined;
        return { gateway: place.gateway, match: tied ?? first };
      });
      const served = winners.filter(({ match }) => !filterOf(match, 'RequestRedirect'));
      const { match, gateway } = served[0] ?? winners[0] ?? {};
      const where = host ? `on ${host}` : 'with no host';
      if (!match) return { notFound: `no rule matches POST ${path} ${where}`, of: { route: named } };
      const other = served.find((each) => each.gateway !== gateway && each.match.route !== match.route);
      if (other && !named) {
        const both = listOf([match, other.match].map(titleOf));
        field.report(`could go to ${both}, on different Gateways; give the load a route`);
      }
      const reached = { route: refOf(match.route.object), rule: match.rule };
      const inPlaceOf = named && !isOwn(match) ? named : undefined;
      const title = titleOf(match);
      if (inPlaceOf)
        field.warn('route-shadowed', `${title} takes this request, in place of ${routeId(inPlaceOf)}`, title);
      const notFound = faultOf(match, path);
      return notFound ? { notFound, of: reached, inPlaceOf } : { ...reached, inPlaceOf };
    });
  }

  /**
   * Requests that reach a rule: one for each of its matches, and one for each further host. Undefined where the rule
   * takes some, but none that can be found, as with most regular expressions. Warnings go to `field`.
   */
  requestsTo(field: Field, route: RouteRef, rule: number): Request[] | undefined {
    const [version] = this.versions.get(routeId(route)) ?? [];
    if (!version) return undefined;
    const [host, ...otherHosts] = hostsOf(version);
    const reaches = (request: Request) => {
      const { target } = this.ofRequest(field, request, route, { fromMs: 0, untilMs: Infinity });
      return version.listeners.length === 0 || ('route' in target && !target.inPlaceOf && target.rule === rule);
    };
    const own = matchesOf(version, rule).filter(
      ({ hostname, method = 'POST', path }) =>
        hostname === hostnamesOf(version.object)[0] && method === 'POST' && !OTHER_PAGE.test(path),
    );
    const found = own.flatMap((match) => {
      const headers = Object.fromEntries(match.headers.map(({ name, value }) => [name, value]));
      const pairs = match.queryParams.map(({ name, value }): [string, string] => [name, value]);
      const query = String(new URLSearchParams(pairs));
      // The fixed start of a regular expression, such as /llama of ^/llama/.*
      const stem = match.type === REGEX ? (/^\^?([\w/-]*?)\/?(?![\w/-])/.exec(match.path)?.[1] ?? '') : match.path;
      const paths = [
        ...(match.type === REGEX ? [] : [likelyPathOf(match)]),
        ...['', stem].flatMap((start) => API_PATHS.map((path) => start + path)),
      ];
      const requests = paths.map((path) => ({
        ...(host && { host }),
        path: query ? `${path}?${query}` : path,
        ...(match.headers.length > 0 && { headers }),
      }));
      return requests.find(reaches) ?? [];
    });
    const isPattern = (match: Match) =>
      match.type === REGEX || [...match.headers, ...match.queryParams].some(({ isRegex }) => isRegex);
    if (found.length === 0) return own.some(isPattern) ? undefined : [];
    const all = [...found, ...otherHosts.map((other) => ({ ...found[0], host: other })).filter(reaches)];
    return [...new Map(all.map((request) => [JSON.stringify(request), request])).values()];
  }

  private warnOfHiddenRules(route: LiveRoute, field: Field): void {
    for (const rule of listAt(route.object.spec, 'rules').keys()) {
      const firsts = matchesOf(route, rule).map((match) => this.table.firstLike(match));
      if (firsts.some((first) => first.route === route && first.rule === rule)) continue;
      const [first] = firsts as [Match];
      const message = `rule ${rule} of ${objectId(route.object)} matches only what ${first.route === route ? 'an earlier rule' : titleOf(first)} does, so a cluster would send it nothing`;
      field.at('spec', 'rules', rule).warn('unreachable-rule', message, `rule ${rule}`);
    }
  }
}

function warnOfOpenOrder(field: Field, first: Match, all: readonly Match[]): void {
  if (first.type !== REGEX) return;
  const rival = all.find((other) => other.hostname === first.hostname && titleOf(other) !== titleOf(first));
  if (!rival) return;
  const message = `Gateway API leaves open whether ${titleOf(first)}, a regular expression, or ${titleOf(rival)} takes this request`;
  field.warn('not-modelled', message, `${titleOf(first)} or ${titleOf(rival)}`);
}

/** A route whose refusal is accepted is taken to be on a Gateway that is not in the manifests. */
function listenersOf({ object, field, isShortForm }: Manifest, view: ClusterView): readonly Listener[] {
  const { listeners, refusal } = isShortForm ? { listeners: [NO_PARENT] } : attachmentOf(object, view);
  if (!refusal) return listeners;
  const parents = field.at('spec', 'parentRefs');
  const message = `${refusal.message}, so a cluster would send ${objectId(object)} nothing`;
  parents.warn('route-not-accepted', message, refusal.message);
  return field.origin.findings.isAccepted('route-not-accepted', parents.subject(refusal.message)) ? [NO_PARENT] : [];
}

/** The names under which the route can be reached. */
function hostsOf({ object, listeners }: LiveRoute): string[] {
  const names = hostnamesOf(object).flatMap((own) =>
    (listeners.length > 0 ? listeners : [NO_PARENT]).flatMap(({ hostname }) =>
      covers(hostname, own) ? own : covers(own, hostname) ? hostname : [],
    ),
  );
  return [...new Set(names)].map((name) => name.replace('*', 'any'));
}

/** The first target of a load, and each later one that differs from the one before. */
function follow(edgesMs: readonly number[], targetAt: (atMs: number) => LoadTarget) {
  const all = edgesMs.map((atMs) => ({ atMs, target: targetAt(atMs) }));
  const moves = all.slice(1).filter(({ target }, at) => JSON.stringify(target) !== JSON.stringify(all[at]?.target));
  return { target: all[0]?.target as LoadTarget, moves };
}
