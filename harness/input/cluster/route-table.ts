import { compileRegex, faultOfRegex, type Regex } from '../../../mocks/prometheus/promql/regex.ts';
import { byName } from '../../../mocks/prometheus/storage/label-set.ts';
import { type KubeObject, qualifiedName } from '../../../platform/cluster.ts';
import { addTo, getOrAdd, groupBy } from '../../../platform/grouping.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { Window } from '../../model/scenario.ts';
import { hears, hostnamesOf, type Listener, overlap } from './gateways.ts';

export interface HttpRequest {
  readonly method: string;
  /** In lower case, with no port. */
  readonly host: string;
  /** With any query. */
  readonly path: string;
  /** By their names in lower case. */
  readonly headers: ReadonlyMap<string, string>;
}

/** One version of an HTTPRoute, for a time in which it is in force. */
export interface LiveRoute extends Window {
  readonly object: KubeObject;
  readonly listeners: readonly Listener[];
  /** When the run made the route. Before it, `creationTimestamp` tells which is older. */
  readonly createdMs: number;
}

interface Condition {
  readonly name: string;
  readonly value: string;
  readonly isRegex: boolean;
}

/** One of a rule's `matches`, under one of its route's hostnames. */
export interface Match {
  readonly route: LiveRoute;
  readonly rule: number;
  readonly hostname: string;
  readonly type: string;
  /** A prefix has no `/` at its end. */
  readonly path: string;
  readonly method: string | undefined;
  readonly headers: readonly Condition[];
  readonly queryParams: readonly Condition[];
}

export const REGEX = 'RegularExpression';

/** Of several with one name, only the first counts. */
function conditionsOf(match: unknown, key: 'headers' | 'queryParams'): Condition[] {
  const all = listAt(match, key).map((each) => {
    const name = textAt(each, 'name') ?? '';
    const isRegex = textAt(each, 'type') === REGEX;
    return { name: key === 'headers' ? name.toLowerCase() : name, value: String(valueAt(each, 'value')), isRegex };
  });
  return [...groupBy(all, ({ name }) => name)].sort(byName).map(([, [first]]) => first);
}

export function matchesOf(route: LiveRoute, rule: number): Match[] {
  const written = listAt(route.object, 'spec', 'rules', rule, 'matches');
  return (written.length > 0 ? written : [{}]).flatMap((match) => {
    const [type = 'PathPrefix', value = '/'] = ['type', 'value'].map((key) => textAt(match, 'path', key));
    const own = {
      type,
      path: type === 'PathPrefix' ? value.replace(/\/$/, '') : value,
      method: textAt(match, 'method'),
      headers: conditionsOf(match, 'headers'),
      queryParams: conditionsOf(match, 'queryParams'),
    };
    return hostnamesOf(route.object).map((hostname) => ({ route, rule, hostname, ...own }));
  });
}

/** Routes that differ only in a header, such as a model's name, are common, so one header is part of the key. */
const keyOf = ({ hostname, type, path }: Pick<Match, 'hostname' | 'type' | 'path'>, header: readonly string[] = []) =>
  `${hostname} ${type} ${type === REGEX ? '' : path} ${header}`;

/** Equal for two matches that take the same requests. */
export const signatureOf = ({ route: _, rule: __, ...match }: Match) => JSON.stringify(match);

/** Gateway API's order among matches with the same hostname and path. */
function byPrecedence(a: Match, b: Match): number {
  const ageOf = ({ route }: Match) => Date.parse(textAt(route.object.metadata, 'creationTimestamp') ?? '') || Infinity;
  return (
    Number(b.method !== undefined) - Number(a.method !== undefined) ||
    b.headers.length - a.headers.length ||
    b.queryParams.length - a.queryParams.length ||
    a.route.createdMs - b.route.createdMs ||
    ageOf(a) - ageOf(b) ||
    byName([qualifiedName(a.route.object), a], [qualifiedName(b.route.object), b]) ||
    a.rule - b.rule
  );
}

/** Every match of every HTTPRoute, found by a request's host and path. */
export class RouteTable {
  private readonly byKey = new Map<string, Match[]>();
  private readonly bySignature = new Map<string, Match[]>();
  private readonly regexes = new Map<string, Regex | undefined>();

  constructor(routes: readonly LiveRoute[]) {
    const all = routes.flatMap((route) =>
      listAt(route.object.spec, 'rules').flatMap((_, rule) => matchesOf(route, rule)),
    );
    for (const match of all.sort(byPrecedence)) {
      const header = match.headers.find(({ isRegex }) => !isRegex);
      addTo(this.byKey, keyOf(match, header && [header.name, header.value]), match);
      for (const gateway of new Set(match.route.listeners.map((each) => each.gateway)))
        addTo(this.bySignature, gateway + signatureOf(match), match);
    }
  }

  /** Those that take the request on some listener at some time, in order of precedence. */
  matching({ method, host, path: target, headers }: HttpRequest): Match[] {
    const [path = '', query] = target.split(/\?(.*)/s);
    const parameters = new URLSearchParams(query);
    const [labels, segments] = [host.split('.'), path.split('/')];
    const wildcards = labels.slice(1).map((_, at) => ['*', ...labels.slice(at + 1)].join('.'));
    const paths = [
      { type: 'Exact', path },
      { type: REGEX, path },
      ...segments.map((_, cut) => ({ type: 'PathPrefix', path: segments.slice(0, segments.length - cut).join('/') })),
    ];
    const holds = ({ value, isRegex }: Omit<Condition, 'name'>, given: string | null | undefined) =>
      typeof given === 'string' && (isRegex ? this.regexOf(value)?.match(given) !== undefined : given === value);
    const matchesAt = (place: Parameters<typeof keyOf>[0]) =>
      [[], ...headers].flatMap((header) => this.byKey.get(keyOf(place, header)) ?? []).sort(byPrecedence);
    return [...new Set([host, ...wildcards, ''])]
      .flatMap((hostname) => paths.flatMap((each) => matchesAt({ hostname, ...each })))
      .filter(
        (match) =>
          (match.method ?? method) === method &&
          (match.type !== REGEX || holds({ value: match.path, isRegex: true }, path)) &&
          match.headers.every((each) => holds(each, headers.get(each.name))) &&
          match.queryParams.every((each) => holds(each, parameters.get(each.name))),
      );
  }

  /** The match that takes all that this one would, on each of its listeners. It may be the match itself. */
  firstLike(match: Match): Match {
    const { listeners, fromMs, untilMs } = match.route;
    const coversListeners = ({ route }: Match) =>
      route.fromMs <= fromMs &&
      route.untilMs >= untilMs &&
      listeners.every((own) =>
        route.listeners.some(
          (other) => overlap(own, other) && other.hostname === own.hostname && (other.place ?? own.place) === own.place,
        ),
      );
    const { gateway } = listeners[0] ?? {};
    // Routes with no parent may well be on different Gateways.
    const isNear = (other: Match) => (gateway ? coversListeners(other) : other.route === match.route);
    return this.bySignature.get(gateway + signatureOf(match))?.find(isNear) ?? match;
  }

  /** One that is not valid has been reported. */
  private regexOf(pattern: string): Regex | undefined {
    return getOrAdd(this.regexes, pattern, () => (faultOfRegex(pattern) ? undefined : compileRegex(pattern)));
  }
}

export const isHeardAt = ({ route }: Match, place: Listener, host: string) =>
  route.listeners.some((listener) => overlap(listener, place) && hears(listener, host));

export const filterOf = ({ route, rule }: Pick<Match, 'route' | 'rule'>, type: string) =>
  listAt(route.object.spec, 'rules', rule, 'filters').find((filter) => textAt(filter, 'type') === type);

/** The path that a pod is sent. */
export function rewritten(path: string, match: Match): string {
  const rewrite = valueAt(filterOf(match, 'URLRewrite'), 'urlRewrite', 'path');
  const prefix = textAt(rewrite, 'replacePrefixMatch');
  if (prefix === undefined) return textAt(rewrite, 'replaceFullPath') ?? path;
  return prefix.replace(/\/$/, '') + path.slice(match.path.length) || '/';
}
