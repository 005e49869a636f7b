import { expect, test } from 'vitest';
import { readWeights, WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { kubeList } from '../../reports/text/json.ts';
import { analyzer, backend, sketch } from '../../testing/run-sketch.ts';
import { runScenario } from '../run/run-scenario.ts';

const dataSources = [{ name: 'own', endpoint: 'http://me:hunter2@127.0.0.1:1', username: 'me', password: 'hunter3' }];
const scenario = sketch({
  duration: '40s',
  backends: [backend('llama', 2), backend('canary', 2, { addresses: ['fd00::1', 'fd00::2'] })],
  routes: [{ name: 'chat', backendRefs: [{ name: 'llama' }, { name: 'canary' }] }],
  analyzer: { ...analyzer(), dataSources },
  events: [{ at: '25s', do: 'crash', pod: 'llama-1' }],
  assumptions: { annotationDelay: '0s' },
});
const textOfRun = async () => [...kubeList((await runScenario(scenario)).objects)].join('');

test('are a List whose annotation, slices and pods agree, each marked as ours', async () => {
  const { kind, items } = JSON.parse(await textOfRun());
  const ofKind = (name) => items.filter((item) => item.kind === name);
  expect(kind).toBe('List');
  expect(['HTTPRoute', 'Service', 'EndpointSlice', 'Pod', 'F5BigAnalyzer'].map((name) => ofKind(name).length)).toEqual([
    1, 2, 2, 4, 1,
  ]);
  for (const { metadata } of items) expect(metadata.annotations['weighbridge/origin']).toMatch(/not evidence of F5/);

  const endpoints = ofKind('EndpointSlice').flatMap((slice) => slice.endpoints);
  expect(
    endpoints.map(({ addresses, targetRef, conditions }) => [targetRef.uid, addresses[0], conditions.ready]).sort(),
  ).toEqual(
    ofKind('Pod')
      .map(({ metadata, status }) => [metadata.uid, status.podIP, status.conditions[1].status === 'True'])
      .sort(),
  );
  const { entries } = readWeights(ofKind('HTTPRoute')[0].metadata.annotations[WEIGHTS_ANNOTATION]);
  const ready = endpoints.filter(({ conditions }) => conditions.ready).map(({ addresses }) => addresses[0]);
  expect(ready).toHaveLength(3);
  expect(entries.map(({ address }) => address).sort()).toEqual(ready.sort());
  expect(ofKind('Service').map(({ spec }) => spec.ipFamilies)).toEqual([['IPv4'], ['IPv6']]);
});

test('hold no password, and are the same bytes each time', async () => {
  const text = await textOfRun();
  expect(text).not.toContain('hunter');
  expect(await textOfRun()).toBe(text);
});
