import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Labels } from '../../platform/metrics-query.ts';
import { processClock } from '../../platform/real-clock.ts';
import type { Exposition, MetricFamily, Series } from '../exporters/exposition.ts';
import { renderBound } from '../exporters/exposition.ts';
import { Histogram } from '../server/histogram.ts';
import type { Endpoints, Handler } from './endpoints.ts';

const FEW_BOUNDS = [0.1, 0.5, 1];
const MANY_BOUNDS = [
  0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 7.5, 10, 30, 60,
];

type Sample = Series & { readonly value: number };
type FilledFamily = Omit<MetricFamily, 'series'> & { readonly series: readonly Sample[] };

/** One metric, with a tally for each set of labels that it has seen. */
class Measure {
  private readonly tallies = new Map<string, { labels: Labels; createdMs: number; histogram: Histogram }>();

  constructor(
    private readonly stem: string,
    private readonly type: 'counter' | 'summary' | 'histogram',
    private readonly help: string,
    private readonly bounds: readonly number[] = [],
  ) {}

  of(labels: Labels): Histogram {
    const key = JSON.stringify(labels);
    const tally = this.tallies.get(key) ?? {
      labels,
      createdMs: processClock.nowMs(),
      histogram: new Histogram(this.bounds),
    };
    this.tallies.set(key, tally);
    return tally.histogram;
  }

  families(): FilledFamily[] {
    const { stem, type, help } = this;
    const tallies = [...this.tallies.values()];
    const series = tallies.flatMap(({ labels, histogram }) => this.samplesOf(labels, histogram));
    const counted = { name: type === 'counter' ? `${stem}_total` : stem, type, help, series };
    if (tallies.length === 0) return [counted];
    const name = `${stem}_created`;
    const dates = tallies.map(({ labels, createdMs }) => ({ name, labels, value: createdMs / 1000 }));
    return [counted, { name, type: 'gauge', help: `When ${stem} began to count, in Unix seconds.`, series: dates }];
  }

  private samplesOf(labels: Labels, { counts, count, sum }: Histogram): Sample[] {
    const { stem, type, bounds } = this;
    const sample = (end: string, value: number, own = labels) => ({ name: `${stem}_${end}`, labels: own, value });
    if (type === 'counter') return [sample('total', count)];
    let cumulative = 0;
    const buckets = (type === 'histogram' ? [...bounds, Infinity] : []).map((bound, index) => {
      cumulative += counts[index] as number;
      return sample('bucket', cumulative, { ...labels, le: renderBound(bound) });
    });
    return [...buckets, sample('count', count), sample('sum', sum)];
  }
}

/** The `http_*` families of vLLM's web server, measured on real requests. */
export class HttpMeter {
  private readonly measures = {
    responses: new Measure('http_requests', 'counter', 'HTTP responses, by the class of their status.'),
    requestBytes: new Measure('http_request_size_bytes', 'summary', 'Length that each request declared.'),
    responseBytes: new Measure('http_response_size_bytes', 'summary', 'Length that each response declared.'),
    allSeconds: new Measure('http_request_duration_highr_seconds', 'histogram', 'Seconds to answer.', MANY_BOUNDS),
    seconds: new Measure('http_request_duration_seconds', 'histogram', 'Seconds to answer, by path.', FEW_BOUNDS),
  };

  constructor() {
    // A metric with no labels is served from the start.
    this.measures.allSeconds.of({});
  }

  /** The same endpoints, measured. */
  watch(endpoints: Endpoints): Endpoints {
    const watched: Record<string, Handler> = {};
    for (const [key, serve] of Object.entries(endpoints)) {
      const [method = '', handler = ''] = key.split(' ');
      watched[key] = (request, response) => {
        this.measure({ handler, method }, request, response);
        return serve(request, response);
      };
    }
    return watched;
  }

  /** `page` with the measured families in place of those that the model server infers. */
  addTo(page: Exposition): Exposition {
    let index = 0;
    const served = page.families.map((family) => ({
      ...family,
      series: family.series.map((series) => ({ ...series, value: page.values[index++] as number })),
    }));
    const kept = served.filter(({ name }) => !name.startsWith('http_'));
    // A flavour that has none of these families gets none.
    if (kept.length === served.length) return page;
    const families = [...kept, ...Object.values(this.measures).flatMap((measure) => measure.families())];
    return { families, values: Float64Array.from(families.flatMap(({ series }) => series.map(({ value }) => value))) };
  }

  private measure(route: { handler: string; method: string }, request: IncomingMessage, response: ServerResponse) {
    const { responses, requestBytes, responseBytes, allSeconds, seconds } = this.measures;
    const { handler } = route;
    const startMs = processClock.nowMs();
    response.once('close', () => {
      const elapsedSeconds = (processClock.nowMs() - startMs) / 1000;
      responses.of({ ...route, status: `${Math.floor(response.statusCode / 100)}xx` }).observe(1);
      requestBytes.of({ handler }).observe(Number(request.headers['content-length'] ?? 0));
      responseBytes.of({ handler }).observe(Number(response.getHeader('content-length') ?? 0));
      allSeconds.of({}).observe(elapsedSeconds);
      seconds.of(route).observe(elapsedSeconds);
    });
  }
}
