import { expect, test } from 'vitest';
import { readWeights, WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { mergePatch } from '../../../platform/json.ts';
import { OBJECTS, privateWordsIn } from '../../../testing/capture/sample-cluster.ts';
import { dumpOfText } from '../../../testing/inspect/dumps.ts';
import { factsOf } from '../../input/cluster/pod-facts.ts';
import { inspect } from '../inspect/inspect.ts';
import { anonymize } from './capture.ts';

const [ROUTE, ...OTHERS] = OBJECTS.filter(({ kind }) => kind !== 'Secret');
const annotationOf = ([route]) => route.metadata.annotations[WEIGHTS_ANNOTATION];
const routeWith = (text) => mergePatch(ROUTE, { metadata: { annotations: { [WEIGHTS_ANNOTATION]: text } } });

const ANNOTATIONS = [
  annotationOf([ROUTE]),
  '{"acme-big":{"10.244.0.1":50,"10.244.0.2":49},"acme-canary":{"fd77::3":1}}',
  '{"acme-big":{"10.244.0.1":50,"10.244.0.2":50},"acme-canary":{"fd77::3":100}}',
  '{"acme-llm-acme-big-8000":{"10.244.0.1":99},"p-acme-canary":{"fd77::3":1}}',
  '{"acme-canary":{"10.244.0.1":99},"acme-big":{"fd77::3":1}}',
  '{"acme-big":{"10.244.0.1":99}}',
  '{"acme-big":{"10.244.0.1":-1,"10.244.0.1":2,"10.244.0.2":"acme","10.244.0.3:80":true,"acme.example":""}}',
  '{"\\u0061cme-big":{"10.244.0.\\u0031":1e2}}',
  '{"acme-big":{"10.244.0.1":60,"10.244',
  '{"acme\\q":{"10.244.0.1":60}}',
  "{'acme-big': {'10.244.0.1': 60, 'fd77::3':40}}",
  '{acme-big: {10.244.0.1: 60, fd77::3: 40}}',
  '{\\"acme-big\\":{\\"10.244.0.1\\":60}}',
  '"{\\"acme-big\\":{\\"10.244.0.1\\":60}}"',
];

/** All that `inspect` concludes, without the names. */
function verdictsOn(items) {
  const result = inspect(dumpOfText(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }), 'dump.json'));
  const unnamed = (key, value) => {
    if (key === 'evidence') return undefined;
    if (['kind', 'keys', 'scope', 'numberTypes', 'code', 'severity'].includes(key)) return String(value);
    return typeof value === 'string' ? 'text' : value;
  };
  return JSON.parse(JSON.stringify(result, unnamed));
}

test.each(ANNOTATIONS)('hides every name and keeps every verdict with %s', (text) => {
  for (const objects of [[routeWith(text), ...OTHERS], [routeWith(text)]]) {
    const anonymous = anonymize(objects);
    expect(privateWordsIn(JSON.stringify(anonymous))).toEqual([]);
    expect(verdictsOn(objects).routes).toHaveLength(1);
    expect(verdictsOn(anonymous)).toEqual(verdictsOn(objects));
    expect(readWeights(annotationOf(anonymous)).problems).toHaveLength(readWeights(text).problems.length);
  }
});

test.each([
  [ANNOTATIONS[0], '{"service-1":{"198.18.0.1":60.0,"198.18.0.2":"10"},"pool-3":{"2001:db8::1":30}}'],
  ["{'acme-big': {'10.244.0.1': 6e1, 'fd77::3':040", "{'service-1': {'198.18.0.1': 6e1, '2001:db8::1':040"],
])('keeps the spellings of %s', (text, expected) => {
  expect(annotationOf(anonymize([routeWith(text)]))).toBe(expected);
});

test('gives no stand-in that is a name or an address in the cluster', () => {
  const route = routeWith('{"service-1":{"198.18.0.1":1}}');
  expect(JSON.stringify(anonymize([route]))).not.toMatch(/service-1|198\.18\.0\.1/);
});

test('keeps what tells the server, the model and the GPUs', () => {
  expect(anonymize(OTHERS).find(({ kind }) => kind === 'Pod').spec).toMatchObject({
    nodeSelector: { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3' },
    containers: [
      {
        image: 'image-1.invalid/vllm-openai:v0.14.0',
        command: ['vllm', 'serve', expect.stringContaining('Llama-3.1-70B'), '--tensor-parallel-size', '4'],
        resources: { limits: { 'nvidia.com/gpu': '4' } },
      },
    ],
  });
});

test("keeps what a run takes from a pod of KServe's, and what it cannot model", () => {
  const script =
    'eval "exec vllm serve /mnt/models --served-model-name acme-bot --api-key acme $VLLM_ADDITIONAL_ARGS $@"';
  const env = [{ name: 'VLLM_ADDITIONAL_ARGS', value: '--no-enable-prefix-caching --enforce-eager --acme-mode on' }];
  const spec = {
    initContainers: [{ name: 'storage-initializer', args: ['s3://acme/gpt-oss-120b', '/mnt/models'] }],
    containers: [{ name: 'main', command: ['bash', '-c', script, '--'], args: ['-tp', '2'], env }],
  };
  const [pod] = anonymize([{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'acme-0' }, spec }]);
  expect(JSON.stringify(pod)).not.toContain('acme');
  expect(factsOf(pod, { get() {} })).toMatchObject({
    keys: { server: 'vllm', model: 'gpt-oss-120b', gpusPerPod: 2, prefixCaching: false },
    unmodelled: [{ what: '--enforce-eager' }, { what: '--flag-1' }],
  });
});
