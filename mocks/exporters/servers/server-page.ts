import type { ServerStats } from '../../server/stats.ts';
import { isAmong, type MetricFamily } from '../exporter.ts';
import { metricsOfServer, type ServerFlavourName } from './flavours.ts';
import type { SeriesGroup, ServerFacts, ServerMetric } from './server-flavour.ts';

const MAX_SHARED_PAGES = 256;
const sharedPages = new Map<string, ServerPage>();

/** The series that a page serves at one moment. */
export interface PageLayout {
  readonly families: readonly MetricFamily[];
  readonly groups: readonly SeriesGroup[];
  readonly seriesCount: number;
}

/** The series that one flavour can serve. It holds no values, so equal pods share one. */
export class ServerPage {
  private readonly lateGroups: readonly SeriesGroup[];
  /** By which of the few late groups are served. */
  private readonly layouts = new Map<string, PageLayout>();

  static shared(flavour: ServerFlavourName, facts: ServerFacts): ServerPage {
    const { omitMetrics = [], onlySeries } = facts;
    const key = JSON.stringify([flavour, facts]);
    let page = sharedPages.get(key);
    if (page === undefined) {
      if (sharedPages.size === MAX_SHARED_PAGES) sharedPages.clear();
      const metrics = metricsOfServer(flavour, { ...facts });
      const isRead = ({ series }: SeriesGroup) => series.some(({ name }) => isAmong(onlySeries, name));
      const isKept = ({ name, groups }: ServerMetric) =>
        !omitMetrics.includes(name) && (!onlySeries || groups.some(isRead));
      page = new ServerPage(metrics.filter(isKept));
      sharedPages.set(key, page);
    }
    return page;
  }

  private constructor(private readonly metrics: readonly ServerMetric[]) {
    this.lateGroups = metrics.flatMap(({ groups }) => groups).filter(({ isServed }) => isServed);
  }

  layoutFor(stats: ServerStats): PageLayout {
    let key = '';
    for (const { isServed } of this.lateGroups) key += isServed?.(stats) ? 'y' : 'n';
    let layout = this.layouts.get(key);
    if (layout === undefined) {
      layout = this.layOut(stats);
      this.layouts.set(key, layout);
    }
    return layout;
  }

  private layOut(stats: ServerStats): PageLayout {
    const served = this.metrics
      .map((metric) => ({ ...metric, groups: metric.groups.filter(({ isServed }) => isServed?.(stats) ?? true) }))
      // Python's client announces an empty counter or histogram, but not its `_created` gauge.
      .filter(({ type, groups }) => type !== 'gauge' || groups.length > 0);
    const families = served.map(({ groups, ...family }) => ({
      ...family,
      series: groups.flatMap(({ series }) => series),
    }));
    return {
      families,
      groups: served.flatMap(({ groups }) => groups),
      seriesCount: families.reduce((count, { series }) => count + series.length, 0),
    };
  }
}
