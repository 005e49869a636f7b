import * as z from 'zod';
import { isChangedBy } from '../../../mocks/exporters/extra-series.ts';
import { shown, unknownWord } from '../../../platform/wording.ts';
import { seriesOfPod } from '../../model/pods.ts';
import { defineEvent, podTarget } from './event.ts';

export const NEVER_FALLS = 'must be at least 0, since a counter never falls';

export const setSeries = defineEvent({
  description: "Changes the value of a backend's extra series.",
  fields: {
    ...podTarget,
    name: z.string().describe("The name of one of the backend's `series`."),
    labels: z.record(z.string(), z.string()).default({}).describe('Change only the series that have these labels.'),
    value: z.number().describe('The new value.'),
  },
  problemsOn(backends, change) {
    const { pod, backend, name, value } = change;
    const reached = backends.flatMap((plan) => (pod === undefined ? plan.series : seriesOfPod(plan, pod)));
    const names = [...new Set(reached.map((series) => series.name))];
    const changed = reached.filter((series) => isChangedBy(series, change));
    const target = pod ?? backend ?? 'the scenario';
    const problem = (field: string, message: string) => [{ field, message }];
    if (names.length === 0)
      return problem('name', `${target} has no series; define ${shown(name)} in backends[].series`);
    if (!names.includes(name)) return problem('name', `on ${target}, ${unknownWord('series', name, names)}`);
    if (changed.some(({ mirrors }) => mirrors))
      return problem('name', `${name} mirrors the pod's own metric, so it has no value to set`);
    if (changed.length === 0) return problem('labels', `on ${target}, no series of ${name} has these labels`);
    return value < 0 && changed.some(({ type }) => type === 'counter') ? problem('value', NEVER_FALLS) : [];
  },
  start: ({ name, labels, value, ...target }, { fleet }) =>
    fleet.applyFault(target, { series: [{ name, labels, value }] }),
});
