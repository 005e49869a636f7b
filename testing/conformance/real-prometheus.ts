import protobuf from 'protobufjs';
import { compress } from 'snappyjs';
import { GenericContainer, type StartedTestContainer, Wait } from 'testcontainers';
import { clusterSettings } from '../../harness/environments/kind/cluster/settings.ts';
import type { Labels } from '../../platform/metrics-query.ts';
import { type Answer, keyOf } from './answer.ts';

const PORT = 9090;
const TIMEOUT_MS = 30_000;

export interface WrittenSeries {
  readonly labels: Labels;
  readonly samples: { readonly atMs: number; readonly value: number | 'stale' }[];
}

// A value goes as its 64 bits: the stale marker is one particular NaN, which a JavaScript number may not keep.
const WRITE_REQUEST = protobuf
  .parse(`
    syntax = "proto3";
    message Request { repeated Series series = 1; }
    message Series { repeated Label labels = 1; repeated Sample samples = 2; }
    message Label { string name = 1; string value = 2; }
    message Sample { fixed64 bits = 1; int64 atMs = 2; }`)
  .root.lookupType('Request');

function bitsOf(value: number | 'stale') {
  if (value === 'stale') return { low: 2, high: 0x7ff00000 };
  const [low, high] = new Uint32Array(Float64Array.of(value).buffer);
  return { low, high };
}

/** A Prometheus in a container. It scrapes nothing, and takes samples by remote write. */
export class RealPrometheus {
  majorVersion = 0;

  private constructor(private readonly container: StartedTestContainer) {}

  static async start(): Promise<RealPrometheus> {
    const container = await new GenericContainer(clusterSettings().prometheusImage)
      .withCommand(['--config.file=/dev/null', '--storage.tsdb.path=/prometheus', '--web.enable-remote-write-receiver'])
      .withExposedPorts(PORT)
      .withWaitStrategy(Wait.forHttp('/-/ready', PORT))
      .start();
    const real = new RealPrometheus(container);
    // Some builds state no version. Prometheus 3 removed this flag.
    const { data: flags } = await (await real.request('status/flags')).json();
    real.majorVersion = 'storage.tsdb.retention' in flags ? 2 : 3;
    return real;
  }

  async stop(): Promise<void> {
    await this.container.stop();
  }

  async write(written: readonly WrittenSeries[]): Promise<void> {
    const series = written.map(({ labels, samples }) => ({
      labels: Object.keys(labels)
        .sort()
        .map((name) => ({ name, value: labels[name] })),
      samples: samples.map(({ atMs, value }) => ({ atMs, bits: bitsOf(value) })),
    }));
    const response = await this.request('write', {
      method: 'POST',
      headers: { 'Content-Type': 'application/x-protobuf', 'Content-Encoding': 'snappy' },
      body: compress(WRITE_REQUEST.encode({ series }).finish()),
    });
    if (!response.ok) throw new Error(`remote write gave ${response.status}: ${await response.text()}`);
  }

  async answer(query: string, atMs: number): Promise<Answer> {
    const body = new URLSearchParams({ query, time: String(atMs / 1000) });
    const response = await this.request('query', { method: 'POST', body });
    if (![200, 400, 422].includes(response.status)) {
      throw new Error(`${query} gave ${response.status}: ${await response.text()}`);
    }
    const { data, error } = await response.json();
    if (!response.ok) return { type: 'error', text: error, series: [] };
    const { resultType: type, result } = data;
    if (type === 'string') return { type, text: result[1], series: [] };
    const series = (type === 'scalar' ? [{ metric: {}, value: result }] : (result ?? [])).map(
      ({ metric, value, values = [value] }) => ({
        key: keyOf(metric),
        points: values.map(([seconds, text]) => ({
          atMs: Math.round(seconds * 1000),
          value: Number(text.replace('Inf', 'Infinity')),
        })),
      }),
    );
    return { type, series };
  }

  request(path: string, init: RequestInit = {}): Promise<Response> {
    const origin = `http://${this.container.getHost()}:${this.container.getMappedPort(PORT)}`;
    return fetch(`${origin}/api/v1/${path}`, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
  }
}
