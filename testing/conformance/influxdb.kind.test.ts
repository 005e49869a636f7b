import { GenericContainer, type StartedTestContainer, Wait } from 'testcontainers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { weighbridge } from '../cli/command-line.ts';

const IMAGE = process.env.WEIGHBRIDGE_INFLUXDB_IMAGE || 'influxdb:1.8';
const PORT = 8086;

// The means are 40, 70 and 90. The point with a time is outside the window, and 10.0.0.9 is no pod.
const POINTS = `
gpu,address=10.0.0.1,gpu=0 busy_percent=30
gpu,address=10.0.0.1,gpu=1 busy_percent=50
gpu,address=10.0.0.2,gpu=0 busy_percent=70
gpu,address=10.0.0.3,gpu=0 busy_percent=90
gpu,address=10.0.0.3,gpu=0 busy_percent=0 1000000000
gpu,address=10.0.0.9,gpu=0 busy_percent=0
`;

let container: StartedTestContainer;
let url: string;

beforeAll(async () => {
  container = await new GenericContainer(IMAGE)
    .withExposedPorts(PORT)
    .withWaitStrategy(Wait.forHttp('/ping', PORT).forStatusCode(204))
    .start();
  url = `http://${container.getHost()}:${container.getMappedPort(PORT)}`;
  const creation = new URLSearchParams({ q: 'CREATE DATABASE telemetry' });
  expect((await fetch(`${url}/query`, { method: 'POST', body: creation })).status).toBe(200);
  expect((await fetch(`${url}/write?db=telemetry`, { method: 'POST', body: POINTS })).status).toBe(204);
});

afterAll(() => container?.stop());

/** By InfluxDB's own count. */
async function queriesSeen() {
  const statistics = Object.values(await (await fetch(`${url}/debug/vars`)).json());
  return statistics.find(({ name }) => name === 'httpd').values.queryReq;
}

async function runExample(...flags) {
  const before = await queriesSeen();
  const example = [packagePath('examples/scripts/influxdb.yaml'), '--set', `analyzer.dataSources[0].endpoint=${url}`];
  const { code, stdout, stderr } = await weighbridge('run', ...example, '--json', ...flags);
  expect(stdout, stderr).not.toBe('');
  const [result] = JSON.parse(stdout).scenarios;
  const notices = result.notices.map(({ message }) => message).join('\n');
  return { code, result, notices, queries: (await queriesSeen()) - before };
}

test('with --allow-source, the example weighs the pods by the points in InfluxDB', async () => {
  const { code, result, notices, queries } = await runExample('--allow-source', 'influx');
  expect(code, notices).toBe(0);
  expect(result.timeline.at(-1).weights).toEqual({ 'llama-0': 60, 'llama-1': 30, 'llama-2': 10 });
  expect(queries).toBeGreaterThan(0);
  expect(notices).toContain('keeps its own endpoint');
  expect(notices).not.toContain('own Prometheus');
});

test('without it, InfluxDB sees no query', async () => {
  const { code, notices, queries } = await runExample();
  expect({ code, queries }).toEqual({ code: 1, queries: 0 });
  expect(notices).toContain("is pointed at the scenario's own Prometheus");
  expect(notices).toContain('cannot query InfluxDB: HTTP Error 404');
});

test("the example passes on InfluxDB's own error", async () => {
  const wrongDatabase = 'analyzer.script.custom.parameters[0].value=absent';
  const { code, notices } = await runExample('--allow-source', 'influx', '--set', wrongDatabase);
  expect({ code, notices }).toEqual({ code: 1, notices: expect.stringContaining('database not found: absent') });
});
