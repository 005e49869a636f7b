import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { GenericContainer, Wait } from 'testcontainers';
import { expect, onTestFinished, test } from 'vitest';
import { clusterSettings } from '../../harness/environments/kind/cluster/settings.ts';
import { relabelConfigs } from '../../harness/environments/kind/prometheus.ts';
import { renderExposition } from '../../mocks/exporters/exposition.ts';
import { SERVER_FLAVOURS } from '../../mocks/exporters/servers/flavours.ts';
import { serveStandaloneDcgm } from '../../mocks/http/standalone.ts';
import { startStandaloneModel } from '../../mocks/http/testing/model-client.ts';
import { Prometheus } from '../../mocks/prometheus/prometheus.ts';
import { relabel } from '../../mocks/prometheus/relabel.ts';
import { GPUS } from '../../mocks/server/gpus.ts';
import { keyOf } from './answer.ts';

async function startTargets() {
  const targets = [];
  for (const [server, { metricsPath }] of Object.entries(SERVER_FLAVOURS)) {
    const { port, complete } = await startStandaloneModel({ server });
    // So that the series which come late are there too.
    for (const body of [{}, { stream: true }, { max_tokens: 1e6 }]) await (await complete(body)).text();
    targets.push({ job: server, port, metricsPath });
  }
  const node = { intervalMs: 500, freeGpus: [GPUS.l40s], followedPorts: [targets[0].port] };
  const { port, close } = await serveStandaloneDcgm(node, 0);
  onTestFinished(close);
  return [...targets, { job: 'dcgm', port, metricsPath: '/metrics' }];
}

async function startPrometheus(targets) {
  const config = {
    global: { scrape_interval: '1s' },
    scrape_configs: targets.map(({ job, port, metricsPath, labels, more }) => ({
      job_name: job,
      metrics_path: metricsPath,
      static_configs: [{ targets: [`127.0.0.1:${port}`], labels }],
      ...more,
    })),
  };
  const probe = await startStandaloneModel();
  await probe.close();
  const address = `127.0.0.1:${probe.port}`;
  const container = await new GenericContainer(clusterSettings().prometheusImage)
    .withNetworkMode('host')
    .withCopyContentToContainer([{ content: JSON.stringify(config), target: '/scrape.yaml', mode: 0o644 }])
    .withCommand(['--config.file=/scrape.yaml', '--storage.tsdb.path=/prometheus', `--web.listen-address=${address}`])
    .withWaitStrategy(Wait.forLogMessage('Server is ready'))
    .start();
  onTestFinished(() => container.stop());
  const ask = async (query) => {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`);
    return (await response.json()).data.result;
  };
  return {
    ask,
    byJob: async (query) =>
      Object.fromEntries((await ask(query)).map(({ metric, value }) => [metric.job, Number(value[1])])),
    async stopForLog() {
      const log = text(await container.logs());
      await container.stop({ timeout: 10_000 });
      // Being stopped is worth a warning of its own.
      return (await log).split(/.*Received (?:SIGTERM|an OS signal)/)[0];
    },
  };
}

test('real Prometheus stores every series of every mock, without a warning', async () => {
  const targets = await startTargets();
  const { byJob, stopForLog } = await startPrometheus(targets);
  const allUp = Object.fromEntries(targets.map(({ job }) => [job, 1]));
  await expect.poll(() => byJob('sum_over_time(up[1m]) >= bool 2'), { timeout: 60_000, interval: 250 }).toEqual(allUp);
  expect(await byJob('up')).toEqual(allUp);

  const stored = await byJob('count by (job) ({job!="", __name__!~"up|scrape_.*"})');
  for (const { job, port, metricsPath } of targets) {
    const page = await (await fetch(`http://127.0.0.1:${port}${metricsPath}`)).text();
    expect(stored[job], job).toBe(page.match(/^\w/gm).length);
  }
  const log = await stopForLog();
  expect(log).toMatch(/level=info/i);
  expect(log).not.toMatch(/level=(warn|error)/i);
});

const SERIES = [
  { name: 'llm:running', labels: { model: 'a/b', engine: '0', team: 'own' } },
  { name: 'llm:running', labels: { model: 'a/b', engine: '1', team: 'own' } },
  { name: 'llm:waiting', labels: { model: 'c' } },
];
const PAGE = {
  families: ['llm:running', 'llm:waiting'].map((name) => ({
    name,
    type: 'gauge',
    help: 'h',
    series: SERIES.filter((each) => each.name === name),
  })),
  values: Float64Array.of(1, 2, 3),
};
const from = (labels, more) => ({ sourceLabels: labels.split(' '), ...more });
// biome-ignore-start lint/suspicious/noTemplateCurlyInString: Go's templates
const RULES = [
  [],
  [from('__name__', { regex: 'llm:(.*)', targetLabel: '__name__', replacement: 'x_$1' })],
  [from('team missing __meta_zone', { separator: '/', targetLabel: 'joined' })],
  [from('team', { regex: '(?P<first>.)(.*)', targetLabel: 'l_$first', replacement: '$2x-${2}x-$$-$9' })],
  [from('team', { regex: 'o|ra', targetLabel: 'partial', replacement: 'no' })],
  [
    { targetLabel: 'team', replacement: '' },
    { targetLabel: 'fixed', replacement: 'yes' },
  ],
  [from('model', { action: 'drop', regex: 'a/.*' })],
  [from('missing', { action: 'keep', regex: '.+' })],
  [from('team engine', { action: 'keep', regex: '(?i)RAG;(1|)' })],
  [from('team model', { action: 'hashmod', modulus: 1000, targetLabel: 'shard' })],
  [{ action: 'labelmap', regex: '(?:__meta_|exported_)(.+)' }],
  [{ action: 'labeldrop', regex: 'engine|team' }],
  [{ action: 'labelkeep', regex: '__.*|job|model|engine' }],
  [from('__meta_zone', { targetLabel: 'instance' })],
];
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: Go's templates

test('relabelling leaves the series that real Prometheus does', async () => {
  const server = createServer((_, response) =>
    response.setHeader('content-type', 'text/plain').end(renderExposition(PAGE)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const labels = { team: 'rag', __meta_zone: 'west' };
  const cases = RULES.flatMap((rules) => [{ targets: rules }, { series: rules }, { series: rules, honorLabels: true }]);
  const jobs = cases.map(({ targets = [], series = [], honorLabels }, at) => {
    const more = {
      relabel_configs: relabelConfigs(targets),
      metric_relabel_configs: relabelConfigs(series),
      honor_labels: honorLabels,
    };
    return { job: `case-${at}`, port, labels, more };
  });
  const ours = new Prometheus({ retentionMs: 60_000 });
  for (const [at, { targets = [], series, honorLabels }] of cases.entries()) {
    const target = relabel({ ...labels, job: `case-${at}`, __address__: `127.0.0.1:${port}` }, targets);
    if (target)
      ours
        .addTarget({ instance: target.__address__, ...target }, { honorLabels, metricRelabelings: series })
        .record(0, PAGE);
  }
  const query = '{job=~"case.*",__name__!~"scrape_.*"}';
  const expected = ours.instant(query, 0).map((sample) => `${keyOf(sample.labels)} ${sample.value}`);
  expect(expected.length).toBeGreaterThan(120);

  const { ask } = await startPrometheus(jobs);
  const real = async () => (await ask(query)).map(({ metric, value }) => `${keyOf(metric)} ${value[1]}`).sort();
  await expect.poll(real, { timeout: 30_000, interval: 500 }).toEqual(expected.sort());
});
