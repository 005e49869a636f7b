import { COUNTS, eventually } from './bounds.ts';
import { defineCheck } from './check.ts';
import { NO_ROUTE, onRoute, routeMember } from './subject.ts';

/** Where the annotation and the pods differ. A notice marks when that begins, and this sees it for as long as it lasts. */
export const mismatchCheck = (field: 'staleAddresses' | 'missingMembers', noun: string) =>
  defineCheck({
    fields: { route: routeMember.route, ...COUNTS.fields, eventually },
    problems: COUNTS.problems,
    subject: (check) => `${noun}${onRoute(check)}`,
    expected: COUNTS.expected,
    judge(check, window, recording) {
      const views = recording.viewsIn(check.route, window).filter(({ view }) => view.rules.length > 0);
      const moments = views.map(({ atMs, view }) => ({ atMs, values: [view[field]?.length ?? 0] }));
      const verdict = COUNTS.verdictOver(moments, check, NO_ROUTE);
      const [first, ...others] = views.find(({ atMs }) => atMs === verdict.atMs)?.view[field] ?? [];
      return first ? { ...verdict, saw: `${verdict.saw}: ${first}${others.length > 0 ? ' and others' : ''}` } : verdict;
    },
  });
