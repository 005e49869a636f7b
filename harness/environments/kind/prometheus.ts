import { GPU_QUERY } from '../../../analyzer/metrics/gpu-metrics.ts';
import { FRONTEND_QUERY, serverQuery } from '../../../analyzer/metrics/server-metrics.ts';
import { PORTS } from '../../../mocks/http/protocol.ts';
import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import type { Relabeling } from '../../../mocks/prometheus/relabel.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { InstantQuery, Labels, Sample } from '../../../platform/metrics-query.ts';
import { messageOf } from '../../../platform/problems.ts';
import { type BackendPlan, hasCustomScript } from '../../model/scenario.ts';
import { type ScrapePlan, scrapesOf } from '../../model/scrapes.ts';
import { grant, literal, ROLE_LABEL, readiness, readOnly, serviceAccount } from './manifests.ts';
import type { Site } from './site.ts';

const NAME = 'prometheus';
const PORT = 9090;
const FORM_TYPE = 'application/x-www-form-urlencoded';
export const PATH_ANNOTATION = 'prometheus.io/path';
export const WORKLOAD_ANNOTATION = 'weighbridge/workload';

const meta = (name: string) => `__meta_kubernetes_${name.replace(/\W/g, '_')}`;
const copy = (from: string, targetLabel: string, more?: Relabeling) => ({ sourceLabels: [from], targetLabel, ...more });
const keep = (label: string, regex: string): Relabeling => ({ action: 'keep', sourceLabels: [label], regex });

export const relabelConfigs = (rules: readonly Relabeling[]) =>
  rules.map(({ sourceLabels, targetLabel, ...rest }) => ({
    ...rest,
    source_labels: sourceLabels,
    target_label: targetLabel,
  }));

const job = (job_name: string, role: string, namespace: string, port: number, rules: readonly Relabeling[]) => ({
  job_name,
  kubernetes_sd_configs: [{ role: 'pod', namespaces: { names: [namespace] } }],
  relabel_configs: relabelConfigs([
    keep(meta(`pod_label_${ROLE_LABEL}`), role),
    keep(meta('pod_container_port_number'), String(port)),
    copy(meta('pod_name'), 'pod'),
    ...rules,
  ]),
});

/** A monitor's rules see the pod as the manifests have it. Whatever they make of its address, only the mock is dialled. */
function modelJob(name: string, { id, namespace }: BackendPlan, scrape: ScrapePlan, realNamespace: string) {
  const { labels, port, intervalMs, honorLabels, relabelings = [], metricRelabelings } = scrape;
  const move = (regex: string, replacement: string) => copy('namespace', 'namespace', { regex, replacement });
  const [toReal, toWritten] = [move(namespace, realNamespace), move(realNamespace, namespace)];
  const rules: Relabeling[] = [
    keep(meta(`pod_annotation_${WORKLOAD_ANNOTATION}`), id),
    copy(meta(`pod_annotation_${PATH_ANNOTATION}`), '__tmp_mock_path'),
    copy('__address__', '__tmp_mock_address'),
    { action: 'labeldrop', regex: '__meta_kubernetes_(pod_(label|annotation|container|controller).*|namespace)' },
    copy(meta('pod_name'), meta('endpoint_address_target_name')),
    copy(meta('pod_node_name'), meta('endpoint_node_name')),
    copy(meta('pod_ip'), '__address__', { replacement: `\${1}:${port}` }),
    ...Object.entries(labels).map(([targetLabel, value]) => ({ targetLabel, replacement: literal(value) })),
    ...relabelings,
    { sourceLabels: ['instance', '__address__'], regex: ';(.*)', targetLabel: 'instance' },
    copy('__tmp_mock_address', '__address__'),
    copy('__tmp_mock_path', '__metrics_path__'),
    { targetLabel: '__scheme__', replacement: 'http' },
    toReal,
  ];
  return {
    ...job(name, 'model', realNamespace, PORTS.model, rules),
    scrape_interval: intervalMs && `${Math.round(intervalMs)}ms`,
    honor_labels: honorLabels,
    metric_relabel_configs: metricRelabelings && relabelConfigs([toWritten, ...metricRelabelings, toReal]),
  };
}

/** A real Prometheus that discovers one scenario's pods. */
export class KindPrometheus {
  private address = '';
  /** Those of the harness and the analyzer, which its log holds beside a script's. */
  private readonly ownQueries = new Set([serverQuery('NIM'), serverQuery('vLLM'), FRONTEND_QUERY, GPU_QUERY]);
  private readonly logs: string[] = [];

  constructor(private readonly site: Site) {}

  get url(): string {
    return `http://${this.address}:${PORT}`;
  }

  /** Everything but the pod. The Service's address stays the same while the pod comes and goes. */
  async prepare(): Promise<void> {
    const { names, kind } = this.site;
    const metadata = { name: NAME, namespace: names.system };
    const spec = { selector: { [ROLE_LABEL]: NAME }, ports: [{ port: PORT }] };
    const [service] = await Promise.all([
      kind.api.apply({ apiVersion: 'v1', kind: 'Service', metadata, spec }),
      this.site.apply([
        { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'prometheus.yml': JSON.stringify(this.config()) } },
        serviceAccount(NAME, names.system),
        ...grant(NAME, names.system, names.allNamespaces, [readOnly([''], ['pods'])]),
      ]),
    ]);
    this.address = textAt(service, 'spec', 'clusterIP') ?? '';
  }

  async setUp(isUp: boolean): Promise<void> {
    const { site } = this;
    if (isUp) {
      await site.apply([this.pod()]);
      await site.addressOf(this.pod());
      // Its Service follows a moment later.
      await site.control({ address: this.address, port: PORT }, '/api/v1/status/flags');
      return;
    }
    await this.readLog();
    await site.kind.api.delete(this.pod());
    await site.until('Prometheus to stop', () => !site.watched.get('Pod', site.names.system, NAME));
  }

  /** Always asks about the present, since the cluster's clock may differ from ours. */
  readonly query: InstantQuery = (promql) => {
    // The comment tells it from the same query of a script's.
    const query = `${this.site.names.realQuery(promql)}\n# weighbridge`;
    this.ownQueries.add(query);
    return this.ask({ query });
  };

  /** The query log does not say what was answered, so each query is asked again, for the time that it was about. */
  async recordScriptQueries(startMs: number): Promise<void> {
    const { scriptQueries } = this.site.recording;
    const isUp = await this.readLog();
    const entries = this.logs
      .flatMap((log) => log.match(/^\{.*"params".*\}$/gm) ?? [])
      .map((line): unknown => JSON.parse(line));
    scriptQueries.isPartial ||= !isUp;
    for (const entry of isUp ? entries : []) {
      const [query = '', time = ''] = ['query', 'end'].map((key) => textAt(entry, 'params', key));
      if (this.ownQueries.has(query)) continue;
      const outcome = await this.ask({ query, time }).then(
        (samples) => ({ isEmpty: samples.every(({ value }) => Number.isNaN(value)) }),
        (error) => ({ isEmpty: true, error: messageOf(error) }),
      );
      scriptQueries.add(query, Date.parse(textAt(entry, 'ts') ?? '') - startMs, outcome);
    }
  }

  /** False where there is no pod to read, or no script to read it for. */
  private async readLog(): Promise<boolean> {
    const pod = hasCustomScript(this.site.scenario) && this.site.watched.get('Pod', this.site.names.system, NAME);
    if (pod) for (const [, log] of await this.site.logsOf(pod)) this.logs.push(log);
    return Boolean(pod);
  }

  private async ask(parameters: Record<string, string>): Promise<Sample[]> {
    const form = new URLSearchParams(parameters).toString();
    const endpoint = { address: this.address, port: PORT };
    const { status, body } = await this.site.call(endpoint, 'POST', '/api/v1/query', form, FORM_TYPE);
    const answer: unknown = JSON.parse(body);
    if (status === 400 || status === 422) throw new PromqlError(textAt(answer, 'error') ?? body);
    if (status !== 200) throw new Error(`Prometheus answered ${status}`);
    const read = (point: unknown) => Number(textAt(point, 1)?.replace('Inf', 'Infinity'));
    if (textAt(answer, 'data', 'resultType') === 'scalar')
      return [{ labels: {}, value: read(valueAt(answer, 'data', 'result')) }];
    return listAt(answer, 'data', 'result').map((sample) => ({
      labels: valueAt(sample, 'metric') as Labels,
      value: read(valueAt(sample, 'value')),
    }));
  }

  private config() {
    const { names } = this.site;
    const { backends, world } = this.site.scenario;
    const dcgm = job('dcgm-exporter', 'dcgm', names.system, PORTS.dcgm, [
      copy(meta('namespace'), 'namespace'),
      copy(meta('pod_container_name'), 'container'),
    ]);
    return {
      global: {
        scrape_interval: `${Math.round(world.scrapeInterval)}ms`,
        query_log_file: hasCustomScript(this.site.scenario) ? '/dev/stdout' : undefined,
      },
      scrape_configs: [
        ...backends.flatMap((backend) =>
          scrapesOf(backend).map((scrape, index) =>
            modelJob(`${backend.id}/${index}`, backend, scrape, names.realNamespace(backend.namespace)),
          ),
        ),
        { ...dcgm, honor_labels: world.dcgmPodLabel === 'pod' },
      ],
    };
  }

  private pod(): KubeObject {
    const { names, kind } = this.site;
    // Samples must outlast the pod only where an event takes it down.
    const mustLast = this.site.scenario.events.some(({ effects }) => effects.stopsPrometheus);
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: NAME, namespace: names.system, labels: { [ROLE_LABEL]: NAME } },
      spec: {
        serviceAccountName: NAME,
        terminationGracePeriodSeconds: 2,
        volumes: [
          { name: 'config', configMap: { name: NAME } },
          { name: 'data', ...(mustLast ? { hostPath: { path: '/tmp' } } : { emptyDir: {} }) },
        ],
        containers: [
          {
            name: NAME,
            image: kind.images.prometheus,
            imagePullPolicy: 'Never',
            args: ['--config.file=/config/prometheus.yml', `--storage.tsdb.path=/data/${names.system}`],
            volumeMounts: [
              { name: 'config', mountPath: '/config' },
              { name: 'data', mountPath: '/data' },
            ],
            readinessProbe: readiness('/-/ready', PORT),
          },
        ],
      },
    };
  }
}
