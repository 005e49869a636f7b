import { routeName } from '../declaration.ts';
import { boundedBy, COUNTS, defineCheck, eventually, NO_ANNOTATION } from './check.ts';
import { annotationGaps } from './gaps.ts';

/** Where the annotation and the pods differ. A notice marks when that begins, and this sees it for as long as it lasts. */
const mismatchCheck = (field: 'staleAddresses' | 'missingMembers', noun: string, description: string) =>
  defineCheck({
    description,
    fields: { route: routeName, ...COUNTS.fields, eventually },
    ...boundedBy(COUNTS),
    title: () => noun,
    gaps: (check, _, recording) => annotationGaps(check, recording),
    judge(check, window, recording) {
      const views = recording
        .viewsIn(check.route, window)
        .filter(({ view }) => view.rules.length > 0 && view.annotation !== null);
      const moments = views.map(({ atMs, view }) => ({ atMs, values: [view[field]?.length ?? 0] }));
      const verdict = COUNTS.verdictOver(moments, check, NO_ANNOTATION);
      const [first, ...others] = views.find(({ atMs }) => atMs === verdict.atMs)?.view[field] ?? [];
      return first ? { ...verdict, saw: `${verdict.saw}: ${first}${others.length > 0 ? ' and others' : ''}` } : verdict;
    },
  });

export const staleAddresses = mismatchCheck(
  'staleAddresses',
  'stale addresses',
  'How many addresses in the annotation are not ready pods.',
);
export const missingMembers = mismatchCheck(
  'missingMembers',
  'missing members',
  'How many ready pods the annotation omits, outside drained backends.',
);
