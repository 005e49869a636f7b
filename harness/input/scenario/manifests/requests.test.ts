import { describe, expect, test } from 'vitest';
import { deployment, loadCluster, runCluster, service, warningsOn } from '../../../../testing/manifests.ts';
import { failuresOf, load } from '../../../../testing/run-sketch.ts';
import { inspect } from '../../../tools/inspect/inspect.ts';
import { NO_PARENT } from '../../cluster/gateways.ts';
import { RouteTable, rewritten } from '../../cluster/route-table.ts';

const API = 'gateway.networking.k8s.io/v1';
const gateway = (listeners, metadata = {}) => ({
  apiVersion: API,
  kind: 'Gateway',
  metadata: { name: 'edge', ...metadata },
  spec: { listeners: listeners.map((each, at) => ({ name: `l${at}`, port: 80, protocol: 'HTTP', ...each })) },
});

/** Such as `POST =/a version:one ?animal=whale`, where `=` marks an exact path and `~` a regular expression. */
function match(words) {
  const result = { headers: [], queryParams: [] };
  for (const word of words.split(' ').filter(Boolean)) {
    const [name, value] = word.replace('?', '').split(/[:=]/);
    if (/^[A-Z]+$/.test(word)) result.method = word;
    else if (word[0] === '/') result.path = { value: word };
    else if (/^[=~]/.test(word))
      result.path = { type: word[0] === '=' ? 'Exact' : 'RegularExpression', value: word.slice(1) };
    else result[word[0] === '?' ? 'queryParams' : 'headers'].push({ name, value });
  }
  return result;
}
const rule = (matches, backend = 'small', more = {}) => ({
  matches: matches.split('|').map(match),
  backendRefs: [{ name: backend, port: 8000 }],
  ...more,
});
const route = (name, rules, spec = {}, metadata = {}) => ({
  apiVersion: API,
  kind: 'HTTPRoute',
  metadata: { name, ...metadata },
  spec: { parentRefs: [{ name: 'edge' }], rules: rules.map((each) => (each.matches ? each : rule(each))), ...spec },
});
const on = (...listeners) => ({ parentRefs: listeners.map((at) => ({ name: 'edge', sectionName: `l${at}` })) });
const live = (object) => ({ object, listeners: [NO_PARENT], fromMs: 0, untilMs: Infinity, createdMs: 0 });

const named = (name) => ({
  container: { args: ['meta-llama/Llama-3.1-8B-Instruct', '--served-model-name', name, 'any'] },
});
const PODS = ['small', 'large'].flatMap((name) => [deployment(name, 1, named(name)), service(name)]);
const sent = (request, more = {}) => load({ route: undefined, rate: 2, request, ...more });

/** For each `host/path`, the route that takes it, or 404. */
function routesOf(objects, urls) {
  const requests = urls.map((url) => sent({ host: url.split('/')[0], path: url.replace(/^[^/]*/, '') || '/' }));
  const loads = loadCluster([...PODS, ...objects], { load: requests }).load;
  return Object.fromEntries(urls.map((url, at) => [url, loads[at].target.route?.name ?? 404]));
}

// The facts of Gateway API's conformance tests, by their names. A number is the rule that takes the request.
describe("Gateway API's conformance", () => {
  test.each([
    [
      'HTTPRouteMatching',
      ['/|version:one', '/v2|version:two'],
      {
        '/': 0,
        '/example': 0,
        '/ version:one': 0,
        '/v2': 1,
        '/v2/example': 1,
        '/ version:two': 1,
        '/v2/': 1,
        '/v2example': 0,
        '/foo/v2/example': 0,
      },
    ],
    [
      'HTTPRouteExactPathMatching',
      ['=/one', '=/two'],
      { '/one': 0, '/two': 1, '/': 404, '/one/example': 404, '/two/': 404, '/Two': 404 },
    ],
    [
      'HTTPRoutePathMatchOrder',
      ['=/match', '=/match/exact', '=/match/exact/one', '/match/', '/match/prefix/', '/match/prefix/one'],
      {
        '/match/exact/one': 2,
        '/match/exact': 1,
        '/match': 0,
        '/match/prefix/one/any': 5,
        '/match/prefix/any': 4,
        '/match/any': 3,
      },
    ],
    [
      'HTTPRouteHeaderMatching',
      ['version:one', 'version:two', 'Version:two color:orange', 'color:blue|color:green', 'color:red|color:yellow'],
      {
        '/ version:one': 0,
        '/ version:two': 1,
        '/ version:two color:orange': 2,
        '/ version:two color:blue': 1,
        '/ color:orange': 404,
        '/ other:one': 404,
        '/ color:blue': 3,
        '/ color:green': 3,
        '/ color:red': 4,
        '/ color:yellow': 4,
        '/ color:purple': 404,
      },
    ],
    [
      'HTTPRouteMethodMatching',
      [
        'POST',
        'GET',
        'GET /path1',
        'PUT version:one',
        'POST /path2 version:two',
        'PATCH /path3|DELETE /path4 version:three',
        '/path5',
        'PATCH',
        'version:four',
      ],
      {
        'POST /': 0,
        'GET /': 1,
        'HEAD /': 404,
        'GET /path1': 2,
        'PUT / version:one': 3,
        'POST /path2 version:two': 4,
        'PATCH /path3': 5,
        'DELETE /path4 version:three': 5,
        'PUT /': 404,
        'DELETE /path4': 404,
        'PATCH /path5': 6,
        'PATCH / version:four': 7,
      },
    ],
    [
      'HTTPRouteQueryParamMatching',
      [
        '?animal=whale',
        '?animal=dolphin',
        '?animal=dolphin ?color=blue|?ANIMAL=Whale',
        '/path1 ?animal=whale',
        'version:one ?animal=whale',
        '/path2 version:two ?animal=whale',
        '/path3 ?animal=shark|/path4 version:three ?animal=kraken',
        '/path5',
        '?animal=hydra',
        'version:four',
      ],
      {
        '/?animal=whale': 0,
        '/?animal=dolphin': 1,
        '/?animal=dolphin&color=blue': 2,
        '/?ANIMAL=Whale': 2,
        '/?animal=whale&other=x': 0,
        '/?animal=dolphin&color=yellow': 1,
        '/?color=blue': 404,
        '/?animal=dog': 404,
        '/?animal=whaledolphin': 404,
        '/': 404,
        '/path1?animal=whale': 3,
        '/?animal=whale version:one': 4,
        '/path2?animal=whale version:two': 5,
        '/path3?animal=shark': 6,
        '/path4?animal=kraken version:three': 6,
        '/?animal=shark': 404,
        '/path4?animal=kraken': 404,
        '/path5?animal=hydra': 7,
        '/?animal=hydra version:four': 9,
      },
    ],
  ])('%s', (_, rules, expected) => {
    const table = new RouteTable([live(route('a', rules))]);
    const found = Object.keys(expected).map((words) => {
      const { method = 'GET', path, headers } = match(words.replace(/\?\S*/, ''));
      const request = { method, host: '', path: path.value + (/\?\S*/.exec(words) ?? '') };
      const given = new Map(headers.map(({ name, value }) => [name, value]));
      return [words, table.matching({ ...request, headers: given })[0]?.rule ?? 404];
    });
    expect(Object.fromEntries(found)).toEqual(expected);
  });

  const hosts = (...hostnames) => gateway(hostnames.map((hostname) => ({ hostname })));
  const ISOLATED = [undefined, '*.example.com', '*.foo.example.com', 'abc.foo.example.com'];
  const ISOLATED_HOSTS = ['bar.com', 'bar.example.com', 'bar.foo.example.com', 'abc.foo.example.com'];
  const isolation = (spec) => [
    [hosts(...ISOLATED), ...ISOLATED.map((_, at) => route(`r${at}`, [`/p${at}`], { ...on(at), ...spec }))],
    Object.fromEntries(
      ISOLATED_HOSTS.flatMap((host, own) => [0, 1, 2, 3].map((at) => [`${host}/p${at}`, at === own ? `r${at}` : 404])),
    ),
  ];
  test.each([
    [
      'HTTPRouteMatchingAcrossRoutes',
      [
        route('a', ['/'], { hostnames: ['example.com', 'example.net'] }),
        route('b', ['/v2'], { hostnames: ['example.com'] }),
      ],
      {
        'example.com/': 'a',
        'example.com/example': 'a',
        'example.net/example': 'a',
        'example.com/v2': 'b',
        'example.net/v2': 'a',
        'example.com/v2/example': 'b',
      },
    ],
    [
      'HTTPRouteListenerHostnameMatching',
      [
        hosts('bar.com', 'foo.bar.com', '*.bar.com', '*.foo.com'),
        route('a', ['/'], on(0)),
        route('b', ['/'], on(1)),
        route('c', ['/'], on(2, 3)),
      ],
      {
        'bar.com': 'a',
        'foo.bar.com': 'b',
        'baz.bar.com': 'c',
        'multiple.prefixes.bar.com': 'c',
        'multiple.prefixes.foo.com': 'c',
        'foo.com': 404,
        'no.matching.host': 404,
      },
    ],
    [
      'HTTPRouteListenerPortMatching',
      [
        gateway(
          [
            [80, 'foo'],
            [8080, 'foo'],
            [8080, 'bar'],
            [8090, 'foo'],
            [8090, 'bar'],
          ].map(([port, name]) => ({ port, hostname: `${name}.com` })),
        ),
        ...[{ port: 80 }, { port: 8080 }, { port: 8090, sectionName: 'l3' }].map((ref, at) =>
          route('abc'[at], ['/'], { parentRefs: [{ name: 'edge', ...ref }] }),
        ),
      ],
      { 'foo.com': 'a', 'foo.com:8080': 'b', 'bar.com:8080': 'b', 'foo.com:8090': 'c', 'bar.com:8090': 404 },
    ],
    [
      'HTTPRouteHostnameIntersection',
      [
        hosts('very.specific.com', '*.wildcard.io', '*.another.io'),
        route('a', ['/s1'], { hostnames: ['non.matching.com', '*.nonmatching.io', 'very.specific.com'] }),
        route('b', ['/s2'], {
          hostnames: ['non.matching.com', 'wildcard.io', 'foo.wildcard.io', 'foo.bar.wildcard.io'],
        }),
        route('c', ['/s3'], { hostnames: ['non.matching.com', '*.specific.com'] }),
        route('d', ['/s4'], { hostnames: ['*.another.io'] }),
        route('e', ['/s5'], { hostnames: ['specific.but.wrong.com', 'wildcard.io'] }),
      ],
      {
        'very.specific.com/s1': 'a',
        'very.specific.com:1234/s1': 'a',
        'non.matching.com/s1': 404,
        'foo.nonmatching.io/s1': 404,
        'foo.wildcard.io/s1': 404,
        'very.specific.com/other': 404,
        'foo.wildcard.io/s2': 'b',
        'foo.bar.wildcard.io/s2': 'b',
        'wildcard.io/s2': 404,
        'very.specific.com/s2': 404,
        'very.specific.com/s3': 'c',
        'foo.specific.com/s3': 404,
        'foo.another.io/s4': 'd',
        'foo.bar.another.io/s4': 'd',
        'another.io/s4': 404,
        'specific.but.wrong.com/s5': 404,
        'wildcard.io/s5': 404,
      },
    ],
    ['GatewayHTTPListenerIsolation', ...isolation({})],
    [
      'GatewayHTTPListenerIsolation, with hostnames on the routes',
      ...isolation({ hostnames: ['bar.com', ...ISOLATED.slice(1)] }),
    ],
  ])('%s', (_, objects, expected) => {
    expect(routesOf(objects, Object.keys(expected))).toEqual(expected);
  });

  test.each([
    ['/prefix/one', { replacePrefixMatch: '/one' }, '/prefix/one/two', '/one/two'],
    ['/strip', { replacePrefixMatch: '/' }, '/strip/three', '/three'],
    ['/strip', { replacePrefixMatch: '/' }, '/strip', '/'],
    ['/full/one', { replaceFullPath: '/one' }, '/full/one/two', '/one'],
  ])('HTTPRouteRewritePath: %s with %j', (prefix, path, given, expected) => {
    const table = new RouteTable([live(route('a', [rule(prefix, 'small', rewrite(path))]))]);
    expect(rewritten(given, table.matching({ method: 'GET', host: '', path: given, headers: new Map() })[0])).toBe(
      expected,
    );
  });
});

function rewrite(path) {
  return { filters: [{ type: 'URLRewrite', urlRewrite: { path } }] };
}

test('a hostname counts before a path, and then age and the alphabet break a tie', () => {
  const since = (year) => ({ creationTimestamp: `${year}-01-01T00:00:00Z` });
  const objects = [
    route('long-path', ['/v1/x']),
    route('wide', ['/v1'], { hostnames: ['*.a.test'] }),
    route('exact', ['/v1'], { hostnames: ['x.a.test'] }),
    ...[route('young', ['/age'], {}, since(2026)), route('zz-old', ['/age'], {}, since(2025)), route('new', ['/age'])],
    ...[route('second', ['/tie']), route('first', ['/tie'])],
  ];
  const expected = {
    'x.a.test/v1/x': 'exact',
    'y.a.test/v1/x': 'wide',
    'b.test/v1/x': 'long-path',
    'x.a.test/age': 'zz-old',
    'b.test/tie': 'first',
  };
  expect(routesOf(objects, Object.keys(expected))).toEqual(expected);
});

const run = (objects, loads, changes = {}, files = {}) =>
  runCluster([...PODS, ...objects], { analyzer: 'none', duration: '20s', load: loads, ...changes }, files);
const failedPercent = ({ summary }) => Math.round((100 * summary.failed) / summary.requests);
const CHAT = '/v1/chat/completions';

test.each([
  ['its model', [rule('/')], { model: 'small' }, 0],
  ['a second name of it', [rule('/')], { model: 'any' }, 0],
  ['another model', [rule('/')], { model: 'large' }, 100, 'got 404 from small, which serves small and any'],
  [
    'a header that finds its model',
    [rule('/'), rule('X-Model:large', 'large')],
    { model: 'large', headers: { 'x-MODEL': 'large' } },
    0,
  ],
  ['no match', [rule('/v2')], {}, 100, `no rule matches POST ${CHAT}`],
  ['a rule for GET', [rule('GET /')], {}, 100, 'no rule matches'],
  ['the other usual path', [rule('=/v1/completions')], {}, 0],
  ['a regular expression', [rule('~/v1/.*s')], {}, 0],
  ['a prefix that is stripped', [rule('/a', 'small', rewrite({ replacePrefixMatch: '/' }))], { path: `/a${CHAT}` }, 0],
  ['a prefix that is not', [rule('/a')], { path: `/a${CHAT}` }, 100, `on as /a${CHAT}`],
  [
    'a redirect',
    [rule('/', 'small', { filters: [{ type: 'RequestRedirect', requestRedirect: {} }] })],
    {},
    100,
    'redirects it',
  ],
  ['no request, and a sound rewrite', [rule('/a', 'small', rewrite({ replacePrefixMatch: '/v1' }))], undefined, 0],
  [
    'no request, and /v1 stripped',
    [rule('/v1', 'small', rewrite({ replacePrefixMatch: '/' }))],
    undefined,
    100,
    'on as /chat/completions',
  ],
  [
    'no request, and a misspelt rewrite',
    [rule('/a', 'small', rewrite({ replaceFullPath: '/v1/completion' }))],
    undefined,
    100,
    'on as /v1/completion,',
  ],
])('a load with %s', async (_, rules, request, percent, said) => {
  const result = await run([route('chat', rules)], [sent(request, { route: 'chat' })]);
  expect(failedPercent(result)).toBe(percent);
  const warnings = result.notices.filter(({ level, code }) => level === 'warning' && code !== 'no-analyzer');
  expect(warnings).toMatchObject(said ? [{ code: 'not-found', message: expect.stringContaining(said) }] : []);
});

test('a canary that serves another model fails its share, and a load with no model is warned of it', async () => {
  const backendRefs = [
    { name: 'small', port: 8000, weight: 3 },
    { name: 'large', port: 8000, weight: 1 },
  ];
  const objects = [route('chat', [rule('/', '', { backendRefs })])];
  expect(failedPercent(await run(objects, [sent({ model: 'small' }, { rate: 20 })]))).toBe(25);
  expect(warningsOn([...PODS, ...objects], { analyzer: 'none' })).toEqual([]);
  const unaliased = [deployment('large', 1), ...PODS.filter((each) => each !== PODS[2])];
  expect(warningsOn([...unaliased, ...objects], { analyzer: 'none' })).toEqual([
    expect.stringMatching(/^mixed-models/),
  ]);
});

test('a route that an event applies takes the requests until it is undone, and the shadowed one cannot pass', async () => {
  const result = await run(
    [route('chat', ['/'])],
    [sent({ model: 'small' }, { route: 'chat', rate: 10 })],
    {
      duration: '30s',
      events: [{ at: '10s', until: '20s', do: 'apply', file: 'new.yaml' }],
      expect: [
        { check: 'failed', until: '10s', route: 'chat', max: 0 },
        { check: 'failed', from: '10s', until: '20s', route: 'later', min: 100 },
        { check: 'failed', from: '20s', route: 'chat', max: 0 },
        { check: 'failed', route: 'chat', max: 0 },
      ],
    },
    { 'new.yaml': [route('later', [rule('/v1', 'large')])] },
  );
  expect(failuresOf(result)).toEqual([
    expect.stringContaining('from 10s until 20s: another route took the requests of chat'),
  ]);
  expect(result.notices.map(({ code }) => code)).toEqual(expect.arrayContaining(['route-shadowed', 'not-found']));
});

test('an event can add a rule before the one that a request had, and a younger route wins no tie', () => {
  const events = [{ at: '10s', do: 'apply', file: 'new.yaml' }];
  const files = { 'new.yaml': [route('chat', ['/other', '/']), route('aaa', ['/'])] };
  const [{ target, moves }] = loadCluster([...PODS, route('chat', ['/'])], { events, load: [sent({})] }, files).load;
  expect([target, ...moves]).toMatchObject([
    { rule: 0 },
    { atMs: 10_000, target: { route: { name: 'chat' }, rule: 1 } },
  ]);
});

const namespace = (labels) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default', labels } });
const from = (matchLabels) => ({ allowedRoutes: { namespaces: { from: 'Selector', selector: { matchLabels } } } });
test.each([
  [{ hostname: '*.b.test' }, [], 'has no listener for the hostname x.a.test'],
  [{ hostname: '*.a.test' }, []],
  [{ protocol: 'TCP' }, [], 'has no listener for it with the protocol HTTP or HTTPS'],
  [{ allowedRoutes: { kinds: [{ kind: 'GRPCRoute' }] } }, [], 'allows no HTTPRoute'],
  [{ allowedRoutes: { kinds: [{ kind: 'HTTPRoute' }] } }, []],
  [from({ team: 'a' }), [namespace({ team: 'b' })], 'allows no route from default'],
  [from({ team: 'a' }), [namespace({ team: 'a' })]],
  [from({ team: 'a' }), []],
  [from({ 'kubernetes.io/metadata.name': 'other' }), [], 'allows no route from default'],
])('a listener with %j takes a route, or says why not (%#)', (listener, more, why) => {
  const objects = [...PODS, gateway([listener]), route('chat', ['/'], { hostnames: ['x.a.test'] }), ...more];
  expect(warningsOn(objects)).toEqual(why ? [`route-not-accepted HTTPRoute chat the Gateway edge ${why}`] : []);
});

const filtered = (filter) => [route('chat', [rule('/', 'small', { filters: [filter] })])];
const setHeader = (name) => ({ type: 'RequestHeaderModifier', requestHeaderModifier: { set: [{ name, value: 'x' }] } });
test.each([
  [filtered(setHeader('x-tenant')), {}],
  [filtered({ type: 'CORS', cors: { allowOrigins: ['*'] } }), {}],
  [filtered({ type: 'URLRewrite', urlRewrite: { hostname: 'a.test' } }), {}],
  [filtered(setHeader('Content-Type')), {}, 'not-modelled'],
  [[route('chat', ['/']), route('all', ['/'])], {}, 'unreachable-rule HTTPRoute chat rule 0'],
  [[route('chat', ['/'], on(0)), route('all', ['/'], on(1))], {}],
  [
    [route('chat', ['/'], { parentRefs: [] }), route('all', ['/'], { parentRefs: [] })],
    { load: [sent({}, { route: 'chat' })] },
  ],
  [[route('chat', ['/v1', '~/v1/.*'])], { load: [sent({})] }, 'not-modelled rule 1'],
])('warns only of what may change where a request goes (%#)', (objects, changes, warning) => {
  expect(warningsOn([...PODS, ...objects], changes)).toEqual(warning ? [expect.stringContaining(warning)] : []);
});

test.each([
  [[route('chat', ['/'])], sent({ path: '/a' }, { route: 'chat', rule: 0 }), 'cannot go with rule'],
  [[route('chat', ['/'])], sent({ host: 'a.test' }, { backend: 'small' }), 'cannot go with backend'],
  [[route('chat', ['~/('])], sent({}), 'invalid regular expression'],
  [[route('a', ['/']), route('b', ['/'], { parentRefs: [{ name: 'other' }] })], sent({}), 'on different Gateways'],
])('refuses a request that has no one meaning (%#)', (objects, item, message) => {
  expect(() => loadCluster([...PODS, ...objects], { load: [item] })).toThrow(message);
});

const POOL = { group: 'inference.networking.k8s.io', kind: 'InferencePool', name: 'pool' };
const object = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });
const instance = (eppNamespaces) => object('k8s.f5.com/v1', 'CNEInstance', 'bnk', { eppNamespaces });
const picker = (name) => object('inference.k8s.f5.com/v1alpha1', 'F5EPP', 'epp', { poolRef: { name } });
test.each([
  [[instance(['default']), picker('pool')], []],
  [[instance(['All'])], []],
  [[instance(['other']), picker('pool')], [], 'picker-not-enabled'],
  [[instance(undefined)], [], 'picker-not-enabled'],
  [[instance(['All']), picker('poll')], [], 'picker-not-enabled'],
  [[{ ...picker('pool'), metadata: { name: 'epp', namespace: 'f5' } }], [], 'picker-not-enabled'],
  [[picker('pool')], [{ name: 'small', port: 8000 }], 'route-not-accepted'],
  [[], [{ name: 'small', port: 8000 }]],
])("BNK's picker must be enabled and alone, for run and for inspect (%#)", async (more, others, code) => {
  const pool = object(`${POOL.group}/v1`, POOL.kind, 'pool', { selector: { matchLabels: { app: 'small' } } });
  pool.metadata.namespace = 'default';
  const objects = [pool, route('chat', [rule('/', '', { backendRefs: [POOL, ...others] })]), ...more];
  const result = await run(objects, [load({ rate: 1 })]);
  expect(failuresOf(result).map((line) => line.split(' ')[0])).toEqual(code ? [code] : []);
  expect(faultsIn(objects)).toEqual(code ? [code] : []);
});

function faultsIn(objects) {
  const dump = {
    objects: objects.map((each) => ({ object: each, place: { file: 'a' } })),
    bareAnnotations: [],
    series: [],
  };
  const { routes } = inspect({ ...dump, passedOver: new Map(), notes: [] });
  return routes[0].findings.flatMap(({ code, severity }) => (severity === 'info' ? [] : code));
}

test("inspect reads a route's Gateway, unless the route's status has the controller's own word", () => {
  const objects = (status) => [gateway([{ protocol: 'TCP' }]), { ...route('chat', ['/']), status }];
  expect(faultsIn(objects(undefined))).toEqual(['route-not-accepted']);
  expect(faultsIn(objects({ parents: [{ conditions: [{ type: 'Accepted', status: 'True' }] }] }))).toEqual([]);
});
