import { afterAll, beforeAll, expect, test } from 'vitest';
import { servePrometheus } from '../../mocks/prometheus/http-api.ts';
import { Prometheus } from '../../mocks/prometheus/prometheus.ts';
import { RealPrometheus } from './real-prometheus.ts';

const TIMES_MS = [10_000, 20_000, 30_000];
const families = [{ name: 'queue', type: 'gauge' as const, help: '', series: [{ name: 'queue', labels: {} }] }];

let real: RealPrometheus;
let ours: Awaited<ReturnType<typeof servePrometheus>>;

beforeAll(async () => {
  real = await RealPrometheus.start();
  const prometheus = new Prometheus({ retentionMs: 3_600_000 });
  for (const [pod, value] of Object.entries({ a: 2.5, b: 0.000001 })) {
    const target = prometheus.addTarget({ pod });
    for (const atMs of TIMES_MS) target.record(atMs, { families, values: Float64Array.of(value) });
    await real.write([
      { labels: { __name__: 'queue', pod }, samples: TIMES_MS.map((atMs) => ({ atMs, value })) },
      { labels: { __name__: 'up', pod }, samples: TIMES_MS.map((atMs) => ({ atMs, value: 1 })) },
    ]);
  }
  ours = await servePrometheus({ prometheus, nowMs: () => 30_000, isUp: () => true });
});

afterAll(() => Promise.all([real?.stop(), ours?.close()]));

/** All but the wording of an error. */
async function outline(response: Response) {
  const isJson = response.headers.get('content-type') === 'application/json';
  const { status, errorType, data } = isJson ? await response.json() : {};
  return { code: response.status, isJson, status, errorType, data };
}

test.each([
  'query?query=queue&time=25.125',
  'query?query=queue[17s]&time=1970-01-01T01:00:31.5%2B01:00',
  'query?query=absent_metric&time=30',
  // Prometheus 2.34 writes exponents only in ranges.
  'query_range?query=1e21&start=0&end=0&step=1',
  'query_range?query=1e-7&start=0&end=0&step=1',
  'query?query=vector(-1/0)&time=30',
  'query?query=vector(0/0)&time=30',
  'query?query=1e-7&time=30',
  'query?query="text"&time=30',
  'query?query=queue-on()queue&time=30',
  'query?query=sum(',
  'query?query=up&time=1970-01-01T00:00:10',
  'query?query=up&timeout=soon',
  'query',
  'query_range?query=queue&start=-15&end=40&step=15s',
  'query_range?query=time()&start=1&end=2.2&step=0.5',
  'query_range?query=absent_metric&start=0&end=11000&step=1',
  'query_range?query=up&start=0&end=11001&step=1',
  'query_range?query=up&start=2&end=1&step=1',
  'query_range?query=up&start=0&end=1&step=0',
  'query_range?query=up&start=0&end=1&step=1.5s',
  'query_range?query=up&end=1&step=1',
  'series?match[]=queue&match[]={pod="b"}',
  'series?match[]=queue&start=100&end=200',
  'series?match[]=sum(up)',
  'series',
  'labels',
  'label/__name__/values',
  'label/pod/values?match[]={pod="b"}',
  'label/absent/values',
  'absent',
])('%s is answered as a real Prometheus answers it', async (path) => {
  expect(await outline(await fetch(`${ours.url}/api/v1/${path}`))).toEqual(await outline(await real.request(path)));
});
