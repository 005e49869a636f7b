import { dcgmFields, namesOf } from '../../mocks/exporters/dcgm-fields.ts';
import { metricsOfServer, type ServerFlavourName } from '../../mocks/exporters/servers/flavours.ts';
import { relabel } from '../../mocks/prometheus/relabel.ts';
import { labelValue, METRIC_NAME, TargetLabels } from '../../mocks/prometheus/storage/label-set.ts';
import type { Labels } from '../../platform/metrics-query.ts';
import { type BackendPlan, everyTemplate, type Scenario } from './scenario.ts';
import { SOME_POD, scrapesOf, targetOf } from './scrapes.ts';

/** No name depends on these. */
const ANY_SERVER = { modelName: 'any', engines: 1, kvCacheTokens: 1, maxRunning: 1 };

export const DCGM_METRICS = dcgmFields().flatMap(namesOf);
export const PROMETHEUS_METRICS = [
  ...['up', 'scrape_duration_seconds', 'scrape_samples_scraped'],
  ...['scrape_samples_post_metric_relabeling', 'scrape_series_added'],
];

interface Family {
  readonly name: string;
  /** The names of its series, such as a histogram's buckets. */
  readonly series: readonly string[];
  /** Those of one series of each name. */
  readonly labels: ReadonlyMap<string, Labels>;
}
const knownFamilies = new Map<string, readonly Family[]>();

export function familiesOf(server: ServerFlavourName, isDynamoWorker = false): readonly Family[] {
  const key = `${server} ${isDynamoWorker}`;
  const families =
    knownFamilies.get(key) ??
    metricsOfServer(server, { ...ANY_SERVER, isDynamoWorker }).map(({ name, groups }) => {
      const labels = new Map(groups.flatMap(({ series }) => series.map((one) => [one.name, one.labels])));
      return { name, series: [...labels.keys()], labels };
    });
  knownFamilies.set(key, families);
  return families;
}

/** The names of the series on the pages of a backend's pods. */
export function podMetricsOf(backend: Pick<BackendPlan, 'server' | 'omitMetrics' | 'series' | 'serves'>): string[] {
  const { server, omitMetrics, series, serves } = backend;
  const families = familiesOf(server, serves !== undefined);
  const own = families.filter(({ name }) => !omitMetrics.includes(name)).flatMap((family) => family.series);
  const added = series.flatMap(({ name, mirrors }) => {
    const family = families.find((one) => one.name === mirrors);
    return family ? family.series.map((one) => name + one.slice(family.name.length)) : name;
  });
  return [...own, ...added];
}

/** The labels with which Prometheus stores a series of each of these names, from one of a backend's pods. */
export function storedSeriesOf(backend: BackendPlan, names: readonly string[]): Labels[] {
  const families = familiesOf(backend.server, backend.serves !== undefined);
  const exposed = names.map((name) => {
    const own = families.find(({ labels }) => labels.has(name))?.labels.get(name);
    const labels = Object.entries(own ?? backend.series.find((each) => each.name === name)?.labels ?? {});
    const named = labels.map(([label, value]) => [label, value === ANY_SERVER.modelName ? backend.modelName : value]);
    return { name, labels: Object.fromEntries(named) };
  });
  return scrapesOf(backend).flatMap((scrape) => {
    const target = new TargetLabels(targetOf(scrape, SOME_POD) ?? {}, scrape.honorLabels ?? false);
    return exposed
      .map((series) => relabel(target.attachTo(series), scrape.metricRelabelings ?? []))
      .filter((labels) => labels !== undefined);
  });
}

/** The names under which Prometheus has the series of a backend's pods. */
export function storedMetricsOf(backend: BackendPlan): string[] {
  const [names, scrapes] = [podMetricsOf(backend), scrapesOf(backend)];
  if (scrapes.length > 0 && !scrapes.some(({ metricRelabelings }) => metricRelabelings)) return names;
  return storedSeriesOf(backend, names).map((labels) => labelValue(labels, METRIC_NAME));
}

/** The name of every series that the scenario's Prometheus can ever have. */
export function metricsOf(scenario: Scenario): string[] {
  const [backends, { world }] = [everyTemplate(scenario), scenario];
  const ofGpus = ({ dcgm, omitMetrics }: BackendPlan) =>
    (dcgm ? dcgmFields(world.dcgmClockEvents).map(namesOf) : [])
      .filter((names) => !names.some((name) => omitMetrics.includes(name)))
      .flatMap((names) => names[world.dcgmNames === 'classic' ? 0 : 1] ?? []);
  return [
    ...new Set([
      ...backends.flatMap((backend) => [...storedMetricsOf(backend), ...ofGpus(backend)]),
      ...PROMETHEUS_METRICS,
    ]),
  ];
}
