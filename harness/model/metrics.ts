import { DCGM_FIELDS, namesOf } from '../../mocks/exporters/dcgm-fields.ts';
import { metricsOfServer, type ServerFlavourName } from '../../mocks/exporters/servers/flavours.ts';
import { type BackendPlan, everyTemplate, type Scenario } from './scenario.ts';

/** No name depends on these. */
const ANY_SERVER = { modelName: 'any', engines: 1, kvCacheTokens: 1, maxRunning: 1 };

export const DCGM_METRICS = DCGM_FIELDS.flatMap(namesOf);
export const PROMETHEUS_METRICS = [
  ...['up', 'scrape_duration_seconds', 'scrape_samples_scraped'],
  ...['scrape_samples_post_metric_relabeling', 'scrape_series_added'],
];

/** Each family of a server, with the names of its series, such as a histogram's buckets. */
export function familiesOf(server: ServerFlavourName, isDynamoWorker = false): { name: string; series: string[] }[] {
  return metricsOfServer(server, { ...ANY_SERVER, isDynamoWorker }).map(({ name, groups }) => ({
    name,
    series: [...new Set(groups.flatMap(({ series }) => series.map((one) => one.name)))],
  }));
}

/** The names of the series on the pages of a backend's pods. */
export function podMetricsOf({
  server,
  omitMetrics,
  series,
  serves,
}: Pick<BackendPlan, 'server' | 'omitMetrics' | 'series' | 'serves'>): string[] {
  const families = familiesOf(server, serves !== undefined);
  const own = families.filter(({ name }) => !omitMetrics.includes(name)).flatMap((family) => family.series);
  const added = series.flatMap(({ name, mirrors }) => {
    const family = families.find((one) => one.name === mirrors);
    return family ? family.series.map((one) => name + one.slice(family.name.length)) : name;
  });
  return [...own, ...added];
}

/** The name of every series that the scenario's Prometheus can ever have. */
export function metricsOf(scenario: Scenario): string[] {
  const [backends, { world }] = [everyTemplate(scenario), scenario];
  const ofGpus = ({ dcgm, omitMetrics }: BackendPlan) =>
    (dcgm ? DCGM_FIELDS.map(namesOf) : [])
      .filter((names) => !names.some((name) => omitMetrics.includes(name)))
      .flatMap((names) => names[world.dcgmNames === 'classic' ? 0 : 1] ?? []);
  return [
    ...new Set([
      ...backends.flatMap((backend) => [...podMetricsOf(backend), ...ofGpus(backend)]),
      ...PROMETHEUS_METRICS,
    ]),
  ];
}
