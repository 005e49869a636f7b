import { metricsSourceFor, type ServerName } from '../../../mocks/exporters/servers/flavours.ts';
import { Secrets } from '../../../platform/secrets.ts';
import type { Noted, Sections } from '../reproduce/draft.ts';

/** What a starter scenario has before its load and checks are chosen. */
export interface Setup {
  readonly sections: Sections;
  readonly secrets: Secrets;
  /** All that was read for it. */
  readonly files: readonly string[];
  /** The events that make the pods what they are from the start. */
  readonly faults?: readonly Noted[];
}

const builtInAnalyzer = (source: string) => ({
  schedule: '10s',
  script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: [source] } },
});

export function analyzerSection(servers: readonly ServerName[], notes: readonly string[]): Sections {
  return { analyzer: { value: builtInAnalyzer(metricsSourceFor(servers)), notes } };
}

/** For someone with no manifests yet. */
export const PLAIN_SETUP: Setup = {
  secrets: new Secrets(),
  files: [],
  sections: {
    backends: [
      {
        value: { name: 'llama', pods: 4, server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100' },
        notes: ['A Service and its pods, which are named llama-0 to llama-3.'],
      },
    ],
    routes: [{ value: { name: 'chat', backendRefs: [{ name: 'llama' }] } }],
    ...analyzerSection(['vllm'], ["The spec of an F5BigAnalyzer. The formula behind it is Weighbridge's, not F5's."]),
  },
};
