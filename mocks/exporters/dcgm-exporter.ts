import { createHash } from 'node:crypto';
import { getOrAdd, groupBy } from '../../platform/grouping.ts';
import type { Labels } from '../../platform/metrics-query.ts';
import { type DcgmField, type DcgmSource, dcgmFields, namesOf } from './dcgm-fields.ts';
import { type Exposition, isAmong, type MetricFamily, type SeriesNames } from './exposition.ts';
import { GpuBoard, type GpuState } from './gpu-board.ts';

export type { GpuState };

const DRIVER_VERSION = '580.105.08';

export interface DcgmOptions {
  readonly hostname: string;
  /** Release 4.9 renamed most fields and changed their units. */
  readonly names: 'classic' | '4.9';
  /** Whether it serves the reasons for a low clock. */
  readonly clockEvents?: boolean | undefined;
  readonly onlySeries?: SeriesNames;
}

/** The `/metrics` page of one node's dcgm-exporter. */
export class DcgmExporter {
  private readonly boards = new Map<number, GpuBoard>();
  private exposition: Exposition = { families: [], values: new Float64Array(0) };
  private layoutKey = '';
  private readonly fields: readonly DcgmField[];

  constructor(private readonly options: DcgmOptions) {
    this.fields = dcgmFields(options.clockEvents).filter((field) =>
      namesOf(field).some((name) => isAmong(options.onlySeries, name)),
    );
  }

  /** Call it once in each collection interval. Activity is the growth of `work` since the call before. */
  sample(nowMs: number, gpus: readonly GpuState[]): void {
    const sources = this.sampleBoards(nowMs, gpus);
    const values: number[] = [];
    let layoutKey = JSON.stringify(
      gpus.map(({ index, spec, mig, workloads }) => [index, spec.productName, mig, workloads]),
    );
    for (const field of this.fields) {
      for (const source of sources) {
        const value = this.valueOf(field, source);
        layoutKey += value === undefined ? 'n' : field.labelsOf ? `y${value}` : 'y';
        if (value === undefined) continue;
        for (let copies = Math.max(1, source.reading.workloads.length); copies > 0; copies--) values.push(value);
      }
    }
    const families = layoutKey === this.layoutKey ? this.exposition.families : this.layOut(sources);
    this.layoutKey = layoutKey;
    this.exposition = { families, values: Float64Array.from(values) };
  }

  /** Repeats the last sample, however old it is. */
  collect(): Exposition {
    return this.exposition;
  }

  private sampleBoards(nowMs: number, gpus: readonly GpuState[]): DcgmSource[] {
    return [...groupBy(gpus, ({ index }) => index)].flatMap(([index, readings]) => {
      const board = getOrAdd(this.boards, index, () => new GpuBoard(`${this.options.hostname}/${index}`));
      board.sample(nowMs, readings);
      return readings.map((reading) => ({ reading, board, activity: board.shownActivityOf(reading) }));
    });
  }

  private valueOf(field: DcgmField, source: DcgmSource): number | undefined {
    const { mig, omitMetrics } = source.reading;
    const isAbsent = (field.absentUnderMig && mig) || omitMetrics?.some((name) => namesOf(field).includes(name));
    const value = isAbsent ? undefined : field.read(source);
    if (value === undefined) return undefined;
    const steps = 10 ** (field.decimals ?? 0);
    const [, scale] = this.spellingOf(field);
    // Dividing last keeps 57% at 0.57, where multiplying would give 0.5700000000000001.
    return scale < 1 ? Math.round(value * steps) / (steps / scale) : (Math.round(value * steps) * scale) / steps;
  }

  private spellingOf({ name, renamed }: DcgmField): readonly [name: string, scale: number] {
    return this.options.names === '4.9' && renamed ? renamed : [name, 1];
  }

  private layOut(sources: readonly DcgmSource[]): MetricFamily[] {
    const labelled = sources.map((source) => ({ source, labelSets: this.labelSetsOf(source.reading) }));
    return this.fields
      .map((field): MetricFamily => {
        const name = `DCGM_FI_${this.spellingOf(field)[0]}`;
        const series = labelled
          .filter(({ source }) => this.valueOf(field, source) !== undefined)
          .flatMap(({ source, labelSets }) => {
            const own = field.labelsOf?.(this.valueOf(field, source) as number);
            return labelSets.map((labels) => ({ name, labels: own ? { ...labels, ...own } : labels }));
          });
        return { name, type: field.type ?? 'gauge', help: field.help, series };
      })
      .filter(({ series }) => series.length > 0);
  }

  private labelSetsOf({ index, spec, mig, workloads }: GpuState): Labels[] {
    const { hostname, names } = this.options;
    const digest = createHash('sha256').update(`${hostname}/${index}`).digest('hex');
    const labels = {
      gpu: String(index),
      UUID: digest.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, 'GPU-$1-$2-$3-$4-$5'),
      pci_bus_id: `00000000:${(index + 1).toString(16).toUpperCase().padStart(2, '0')}:00.0`,
      device: `nvidia${index}`,
      modelName: spec.productName,
      ...(mig && { GPU_I_PROFILE: mig.profile, GPU_I_ID: String(mig.instance) }),
      [names === '4.9' ? 'hostname' : 'Hostname']: hostname,
      DCGM_FI_DRIVER_VERSION: DRIVER_VERSION,
    };
    if (workloads.length === 0) return [labels];
    return workloads.map(({ container, namespace, pod }) => ({ ...labels, container, namespace, pod, pod_uid: '' }));
  }
}
