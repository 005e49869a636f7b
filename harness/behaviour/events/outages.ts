import { defineEvent } from './event.ts';

export const prometheusDown = defineEvent({
  description: 'Scrapes stop and queries fail.',
  fields: {},
  effects: () => ({ stopsPrometheus: true }),
  start: (_, { prometheus }) => prometheus.begin(),
});

export const restartAnalyzer = defineEvent({
  description: 'The analyzer restarts at once, or stays down until `until`.',
  fields: {},
  async start(_, { analyzer }, lasts) {
    const comeBack = await analyzer.begin();
    if (!lasts) await comeBack();
    return comeBack;
  },
});
