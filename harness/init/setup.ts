import type { Noted, Sections } from '../reproduce/draft.ts';

/** What a starter scenario has before its load and checks are chosen. */
export interface Setup {
  readonly sections: Sections;
  /** The events that make the pods what they are from the start. */
  readonly faults?: readonly Noted[];
}

const builtInAnalyzer = (source: string) => ({
  schedule: '10s',
  script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: [source] } },
});

export function analyzerSection(servers: readonly string[], notes: readonly string[]): Sections {
  const source = servers.every((server) => server.startsWith('vllm')) ? 'vLLM' : 'NIM';
  return { analyzer: { value: builtInAnalyzer(source), notes } };
}

/** For someone with no manifests yet. */
export const PLAIN_SETUP: Setup = {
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
