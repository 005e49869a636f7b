import { defineEvent } from './event.ts';

export const prometheusDown = defineEvent({
  fields: {},
  start: (_, { prometheus }) => prometheus.begin(),
});

export const restartAnalyzer = defineEvent({
  fields: {},
  async start(_, { analyzer }, lasts) {
    const comeBack = await analyzer.begin();
    if (!lasts) await comeBack();
    return comeBack;
  },
});
