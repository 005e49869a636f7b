import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

export const OBJECTS = parse(
  readFileSync(new URL('../../harness/tools/capture/fixtures/cluster.yaml', import.meta.url), 'utf8'),
);

export const SERIES = [
  {
    metric: {
      ...{ __name__: 'vllm:num_requests_running', engine: '0', model_name: 'acme/tuned', acme_site: 'acme-east' },
      ...{ instance: '10.244.0.1:8000', job: 'acme-models', namespace: 'acme-llm', pod: 'acme-big-0' },
    },
    values: [
      [1735689600.5, '3'],
      [1735689615.5, '4'],
    ],
  },
];

export const matrixOf = (result) => ({ status: 'success', data: { resultType: 'matrix', result } });

/** Whatever is left of the sample's names and addresses. */
export const privateWordsIn = (text) => text.match(/.{0,30}(acme|hunter2|\b10\.244|\b172\.\d|fd77).{0,30}/gi) ?? [];
