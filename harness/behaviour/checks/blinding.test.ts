import { expect, test } from 'vitest';
import { analyzer, backend, failuresOf, load, runSketch } from '../../../testing/run-sketch.ts';
import { CHECKS } from './checks.ts';

const reducing = (enabled) => analyzer(['vLLM'], { enabled });
const event = (verb, more = {}) => ({ events: [{ at: '15s', do: verb, ...more }] });
const annotate = (value) => ({
  analyzer: 'none',
  routes: [{ name: 'chat', annotation: EVEN, backendRefs: [{ name: 'llama' }] }],
  ...event('set-annotation', { route: 'chat', value }),
});
const EVEN = '{"llama":{"10.244.0.2":50,"10.244.0.3":50}}';
const ROUTE = {
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'HTTPRoute',
  metadata: { name: 'chat' },
  spec: { rules: [{ backendRefs: [{ name: 'llama' }] }] },
};
const SEEING = {
  duration: '1m',
  backends: [backend('llama', 2, { prefixCaching: true })],
  analyzer: reducing(true),
  load: [load({ rate: 4, outputTokens: 16 })],
};

/** Each way to keep a check from its subject: a change to a scenario in which it passes, and what it must then say. */
const BLINDINGS = {
  'no route': [
    { routes: [], load: [], events: [{ at: '0s', until: '45s', do: 'apply', file: 'route.yaml' }] },
    /from 45s until 1m: the route did not exist/,
  ],
  'no pod': [
    {
      backends: [backend('llama', 0, { prefixCaching: true })],
      events: [{ at: '55s', do: 'scale', backend: 'llama', pods: 2 }],
    },
    /until 55s: (llama-1 did not exist|llama had no pod)/,
  ],
  'pod gone': [
    { events: [{ at: '40s', do: 'scale', backend: 'llama', pods: 0 }] },
    /from 40s until 1m: (llama-1 did not exist|llama had no pod)/,
  ],
  'no annotation': [{ analyzer: 'none' }, /(the|no) route had (no|an) annotation|no route had a readable annotation/],
  'annotation removed': [
    { events: [{ at: '40s', do: 'delete-analyzer' }] },
    /from 40.5s until 1m: the route had no annotation/,
  ],
  'unreadable annotation': [annotate('junk'), /readable annotation|not JSON/],
  'empty annotation': [
    annotate('{}'),
    /omitted llama-1|omits every ready pod|2 at 30s: llama-0|one from before the window/,
  ],
  'no analyzer': [{ analyzer: 'none' }, /no analyzer (looked after|made a decision)/],
  'analyzer of another route': [
    {
      routes: ['chat', 'other'].map((name) => ({ name, backendRefs: [{ name: 'llama' }] })),
      analyzer: {
        ...reducing(true),
        applications: [{ kind: 'HTTPRoute', group: 'gateway.networking.k8s.io', name: 'other', namespace: 'default' }],
      },
    },
    /no analyzer looked after the route/,
  ],
  'analyzer down': [event('restart-analyzer', { until: '1m' }), /(the|no) analyzer made (no|a) decision/],
  'analyzer stops': [
    { duration: '2m', events: [{ at: '45s', until: '2m', do: 'restart-analyzer' }] },
    /from 50s until 2m: (the|no) analyzer made (no|a) decision/,
  ],
  'Prometheus stays down': [
    { duration: '2m', events: [{ at: '45s', do: 'prometheus-down' }] },
    /until 2m: no analyzer made a decision that could have given it/,
  ],
  'no pod left': [{ events: [{ at: '40s', do: 'scale', backend: 'llama', pods: 0 }] }, /until 1m: the rule had no pod/],
  'most hang': [{ events: [{ at: '35s', do: 'hang' }] }, /most requests were left unfinished/],
  'clients stuck': [
    {
      load: [load({ rate: undefined, concurrency: 4, outputTokens: 4 })],
      events: [{ at: '50s', do: 'hang', pod: 'llama-1' }],
    },
    /from 50.* until 1m: most clients waited for answers that never came/,
  ],
  'reduction off': [{ analyzer: analyzer() }, /capacity reduction was not enabled/],
  'reduction turned off': [{ analyzer: reducing(false) }, /capacity reduction was not enabled/],
  'another preset': [{ analyzer: analyzer(['vLLM'], { enabled: true, aggressiveness: 'low' }) }, /not set to medium/],
  'no load': [{ load: [] }, /no request (arrived|was admitted)|no such load/],
  'load past the ingress': [
    { load: [load({ route: undefined, backend: 'llama', rate: 4 })] },
    /no request passed the ingress/,
  ],
  'all fail': [event('fail-requests'), /none of the \d+ requests had|every request failed/],
  'most fail': [
    { events: [{ at: '35s', do: 'fail-requests' }] },
    /leaving out \d+ failed of \d+ requests: most requests failed$/,
  ],
  'the tail fails': [
    { events: [{ at: '55s', do: 'fail-requests' }] },
    /leaving out \d+ failed of \d+ requests: too few were seen/,
  ],
  'clients give up': [{ load: [load({ rate: 4, client: { timeout: '5ms' } })] }, /with \d+ cut short/],
  'none ends': [{ ...event('slow-down', { factor: 10_000 }), assumptions: { drainTime: '1s' } }, /left unfinished/],
  'Prometheus down': [
    { events: [{ at: '40s', until: '50s', do: 'prometheus-down' }] },
    /from 40s until 50s: Prometheus was down/,
  ],
  'one pod unscraped': [
    event('lose-metrics', { pod: 'llama-1' }),
    /llama-1 could not be scraped|cause still held: llama-1 has no/,
  ],
  'metric not served': [
    { backends: [backend('llama', 2, { server: 'nim' })] },
    /nothing serves the metric vllm:num_requests_waiting; the nearest is num_requests_waiting/,
  ],
  'no prefix cache': [{ backends: [backend('llama', 2)] }, /prefixCaching was off/],
  'no script': [{}, /no custom script ran/],
};

const ROUTED = ['no route'];
const MEMBER = ['no pod', 'pod gone'];
const ANNOTATED = [...ROUTED, 'no annotation', 'annotation removed', 'unreadable annotation'];
const REDUCED = [...ROUTED, 'no analyzer', 'analyzer of another route', 'reduction off', 'reduction turned off'];
const TIMED = ['no load', 'all fail', 'most fail', 'the tail fails', 'clients give up', 'clients stuck'];
const [route, pod] = [{ route: 'chat' }, { route: 'chat', pod: 'llama-1' }];
const timed = { percentile: 99, max: '1h' };

/** Bounds so loose that only blindness can fail them. A new check needs a row here. */
const ROWS = [
  ['weight', { ...pod, max: 100 }, [...ROUTED, ...MEMBER]],
  ['weight', { ...route, backend: 'llama', max: 100 }, MEMBER],
  ['annotation-weight', { ...pod, max: 100 }, [...ANNOTATED, ...MEMBER, 'empty annotation']],
  ['relative-weight', { ...route, backend: 'llama', max: 100 }, [...ROUTED, ...MEMBER]],
  ['weight-movement', { ...route, max: 100 }, [...ANNOTATED, 'analyzer down', 'analyzer stops', 'no pod left']],
  ['relative-weight', { ...route, max: 100 }, ['no pod left']],
  ['valid-weights', route, [...ANNOTATED, 'empty annotation']],
  ['stale-addresses', { ...route, max: 0 }, ANNOTATED],
  ['missing-members', { ...route, max: 0 }, [...ANNOTATED, 'empty annotation']],
  ['share', { ...pod, max: 100 }, ['no load', ...MEMBER]],
  ['capacity-reduction', { ...route, max: 0 }, REDUCED],
  ['capacity-reduction', { ...route, steps: [] }, REDUCED],
  ['ladder', { ...route, aggressiveness: 'medium' }, [...REDUCED, 'another preset']],
  ['ttft', timed, TIMED],
  ['itl', timed, TIMED],
  ['latency', timed, TIMED],
  ['ttft', { percentile: 50, min: '1ms' }, ['no load', 'most fail']],
  ['throughput', { max: 1e6 }, ['no load']],
  ['goodput', { max: 100 }, ['no load', 'clients stuck']],
  ['cache-hits', { max: 100 }, ['no load', 'all fail', 'no prefix cache']],
  ['cache-hits', { pod: 'llama-1', max: 100 }, MEMBER],
  ...['ttft', 'itl', 'latency'].map((check) => [check, { ...timed, pod: 'llama-1' }, MEMBER]),
  ...['throughput', 'goodput', 'failed', 'unfinished'].map((check) => [
    check,
    { backend: 'llama', max: check === 'throughput' ? 1e6 : 100 },
    MEMBER,
  ]),
  ['latency', { percentile: 99, versus: 'round-robin', max: 100 }, ['no load', 'all fail', 'most fail']],
  [
    'notice',
    { code: 'PodNotServing', max: 0 },
    ['no analyzer', 'analyzer down', 'analyzer stops', 'Prometheus stays down'],
  ],
  ['requests', { max: 1000 }, ['no load']],
  ['rejected', { max: 0 }, ['no load', 'load past the ingress']],
  ['failed', { max: 0 }, ['no load', 'none ends', 'most hang']],
  ['unfinished', { max: 0 }, ['no load', 'all fail']],
  [
    'promql',
    { query: 'max(vllm:num_requests_waiting) or vector(0)', max: 100 },
    ['Prometheus down', 'one pod unscraped', 'metric not served'],
  ],
  ['promql', { query: 'sum(up) + (sum(vllm:num_requests_waiting) or vector(0))', max: 100 }, ['metric not served']],
  ['notice', { code: 'MetricsMissing', max: 0 }, ['no analyzer', 'analyzer down', 'one pod unscraped']],
  ['notice', { code: 'bad-annotation', max: 0 }, ['no annotation', 'unreadable annotation']],
  ['notice', { code: 'missing-member', max: 0 }, ['no annotation', 'unreadable annotation', 'empty annotation']],
  ['notice', { code: 'too-long', max: 0 }, ['no load']],
];
/** With the reason why nothing can blind them. */
const ALWAYS_SEE = { 'ready-pods': 'the fleet itself counts them' };

const run = async (changes, checks) =>
  (await runSketch({ ...SEEING, ...changes, expect: checks }, {}, { 'route.yaml': ROUTE })).expectations;
const checksOf = (rows, from) => rows.map(([check, fields]) => ({ check, ...fields, from }));

test('every check has a row, with the blindings that its fields call for', () => {
  expect(new Set([...ROWS.map(([check]) => check), ...Object.keys(ALWAYS_SEE)])).toEqual(new Set(Object.keys(CHECKS)));
  for (const [name, { fields, spansRules }] of Object.entries(CHECKS).filter(([name]) => !(name in ALWAYS_SEE))) {
    const due = [
      ...(fields.pod || fields.backend ? MEMBER : []),
      ...(spansRules ? ['no load'] : fields.route ? ROUTED : []),
    ];
    const blindings = ROWS.filter(([check]) => check === name).flatMap((row) => row[2]);
    expect(blindings, name).toEqual(expect.arrayContaining(due));
    expect(
      blindings.filter((blinding) => blinding in BLINDINGS),
      name,
    ).not.toEqual([]);
  }
});

test.for(['0s', '30s'])(
  'each passes from %s where it can see, so the first scrape and cycle leave no gap',
  async (from) => {
    const results = await run({}, checksOf(ROWS, from));
    expect(failuresOf({ expectations: results })).toEqual([]);
  },
);

test.for(Object.entries(BLINDINGS))(
  'with %s, each check that it blinds fails and says so',
  async ([name, [changes, why]]) => {
    const rows =
      name === 'no script'
        ? [['notice', { code: 'ScriptFailed', max: 0 }]]
        : ROWS.filter((row) => row[2].includes(name));
    expect(rows).not.toEqual([]);
    const results = await run(changes, checksOf(rows, '30s'));
    expect(results.map(({ check, passed, saw }) => ({ check, passed, saw }))).toEqual(
      rows.map(([check]) => ({ check, passed: false, saw: expect.stringMatching(why) })),
    );
  },
);

test('a moment in a gap does not satisfy `eventually`, and one outside it does', async () => {
  const later = {
    backends: [backend('llama', 1)],
    events: [{ at: '30s', do: 'scale', backend: 'llama', pods: 2 }],
    analyzer: 'none',
  };
  const results = await run(
    later,
    [{ max: 5 }, { min: 40 }].map((bounds) => ({ check: 'weight', ...pod, ...bounds, eventually: true })),
  );
  expect(results.map(({ passed, saw }) => [passed, saw])).toEqual([
    [false, '50% at 30s'],
    [true, '50% at 30s'],
  ]);
});

test('what was observed still passes:  an unready pod gets nothing, and a few requests fail', async () => {
  const events = [
    { at: '10s', until: '1m', do: 'crash', pod: 'llama-1' },
    { at: '58s', do: 'fail-requests' },
  ];
  const results = await run({ events }, [
    { check: 'share', ...pod, from: '30s', max: 0 },
    { check: 'ttft', percentile: 50, max: '1s' },
  ]);
  expect(failuresOf({ expectations: results })).toEqual([]);
  expect(results[1].saw).toMatch(/ms, leaving out \d+ failed of \d+ requests$/);
});

test('a pod that joins waits for its first scrape and cycle, which is no gap and no warning', async () => {
  const result = await runSketch(
    {
      ...SEEING,
      events: [{ at: '20s', do: 'scale', backend: 'llama', pods: 3 }],
      expect: [
        { check: 'promql', query: 'vllm:num_requests_waiting{pod="llama-2"}', from: '20s', max: 5 },
        { check: 'annotation-weight', ...route, pod: 'llama-2', from: '20s', max: 100 },
      ],
    },
    { failOn: 'warning' },
  );
  expect(failuresOf(result)).toEqual([]);
  expect(result.expectations.at(-1).check).toBe('warnings');
});

test('a notice that comes while the last requests drain still breaks `max: 0`', async () => {
  const changes = {
    routes: [{ name: 'chat', backendRefs: [{ name: 'llama' }], timeouts: { request: '30s' } }],
    events: [{ at: '50s', do: 'hang' }],
  };
  const none = { check: 'notice', code: 'route-timeout', max: 0 };
  const results = await run(changes, [none, { ...none, until: '45s' }]);
  expect(results.map(({ passed }) => passed)).toEqual([false, true]);
});

test('weights that an endpoint picker overrules are not judged', async () => {
  const routes = [{ name: 'chat', backendRefs: [{ name: 'llama', kind: 'InferencePool' }] }];
  const [result] = await run({ routes, analyzer: 'none' }, [{ check: 'weight', ...pod, max: 100 }]);
  expect(result).toMatchObject({ passed: false, saw: expect.stringContaining('an endpoint picker chose the pods') });
});

test('the latency of the few that are let in does not stand for a pool that turns nearly all away', async () => {
  const flooded = {
    duration: '3m',
    backends: [backend('llama', 2, { maxRunning: 8 })],
    analyzer: analyzer(['vLLM'], { enabled: true, aggressiveness: 'high' }),
    load: [load({ rate: 100 }), load({ route: undefined, backend: 'llama', rate: 10 })],
    assumptions: { drainTime: '1h' },
  };
  const [result] = await run(flooded, [{ check: 'ttft', ...route, percentile: 50, from: '2m', max: '1d' }]);
  expect(result).toMatchObject({
    passed: false,
    saw: expect.stringMatching(/rejected .*hardly any request was served$/),
  });
});

test('itl does not pass over the requests that timed out before their first token', async () => {
  const changes = { load: [load({ rate: 4, client: { timeout: '5s' } })], events: [{ at: '55s', do: 'hang' }] };
  const results = await run(
    changes,
    [99, 50].map((percentile) => ({ check: 'itl', percentile, max: '1h' })),
  );
  expect(results.map(({ passed }) => passed)).toEqual([false, true]);
  expect(results[0].saw).toMatch(/cut short .*too few were seen/);
});

test('a query must give numbers from its first scrapes on, and NaN is none', async () => {
  const late = { events: [{ at: '45s', do: 'scale', backend: 'llama', pods: 3 }] };
  const results = await run(
    late,
    ['up and on() count(up{job="llama"}) > 2', '(up - up) / (up - up)'].map((query) => ({
      check: 'promql',
      query,
      max: 100,
    })),
  );
  expect(results).toMatchObject(Array(2).fill({ passed: false, saw: expect.stringContaining('gave no number') }));
});
