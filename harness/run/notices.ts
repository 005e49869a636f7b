import type { Notice } from '../../reports/result.ts';

const MOST_PER_CODE = 10;

/** Collects notices in bounded space. */
export class Notices {
  private readonly byCode = new Map<string, Map<string, Notice>>();

  add(notice: Omit<Notice, 'count'>): void {
    const key = `${notice.source} ${notice.code}`;
    const alike = this.byCode.get(key) ?? new Map<string, Notice>();
    this.byCode.set(key, alike);
    const fits = alike.has(notice.message) || alike.size < MOST_PER_CODE;
    const message = fits ? notice.message : `more of the kind ${notice.code}`;
    const first = alike.get(message) ?? { ...notice, message, count: 0 };
    alike.set(message, { ...first, count: first.count + 1 });
  }

  list(): Notice[] {
    const notices = [...this.byCode.values()].flatMap((alike) => [...alike.values()]);
    return notices.sort((a, b) => (a.atSeconds ?? -1) - (b.atSeconds ?? -1));
  }
}
