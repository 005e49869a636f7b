import { text } from 'node:stream/consumers';
import { GenericContainer, Wait } from 'testcontainers';
import { expect, onTestFinished, test } from 'vitest';
import { clusterSettings } from '../../harness/environments/kind/cluster/settings.ts';
import { SERVER_FLAVOURS } from '../../mocks/exporters/servers/flavours.ts';
import { serveStandaloneDcgm } from '../../mocks/http/standalone.ts';
import { startStandaloneModel } from '../../mocks/http/testing/model-client.ts';
import { GPUS } from '../../mocks/server/gpus.ts';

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
    scrape_configs: targets.map(({ job, port, metricsPath }) => ({
      job_name: job,
      metrics_path: metricsPath,
      static_configs: [{ targets: [`127.0.0.1:${port}`] }],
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
