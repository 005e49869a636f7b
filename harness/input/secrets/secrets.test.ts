import { expect, test } from 'vitest';
import { textWithoutSecrets } from '../../../platform/secret-text.ts';
import { withoutSecrets } from './secrets.ts';

const pod = (container, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'a', ...metadata },
  spec: { containers: [container] },
});

test.each([
  ['http://me:hunter2@prom:9090/a', 'http://prom:9090/a'],
  ['http://me:hun/t@er2@prom', 'http://prom'],
  ['http://influx/query?db=a&u=me&p=hunter2&q=1', 'http://influx/query?db=a&u=me&p=[redacted]&q=1'],
  ['http://prom/?token=hunter2&step=5', 'http://prom/?token=[redacted]&step=5'],
  ['serve --api-key hunter2 --port 80', 'serve --api-key [redacted] --port 80'],
  ['--hf-token=hunter2', '--hf-token=[redacted]'],
  ['export PGPASSWORD="two words"; run', 'export PGPASSWORD="[redacted]"; run'],
  ['user: me\npassword: two words\n', 'user: me\npassword: [redacted]\n'],
  ['{"apiKey":"hunter2","a":1}', '{"apiKey":"[redacted]","a":1}'],
  ['curl -u me:hunter2 prom', 'curl -u me:[redacted] prom'],
  ['curl -H "Authorization: Bearer hunter"', 'curl -H "Authorization: [redacted]"'],
  [`hf_${'aB'.repeat(17)}`, '[redacted]'],
  ['-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----', '[redacted]'],
])('%j loses its secret', (text, clean) => {
  expect(textWithoutSecrets(text)).toBe(clean);
});

test('variables, arguments and copies of the object lose their secrets, and the original is untouched', () => {
  const names = ['HF_TOKEN', 'NGC_API_KEY', 'DB_PASS', 'AWS_SECRET_ACCESS_KEY', 'clientSecret', 'TOKEN_PROD'];
  const original = pod(
    { env: names.map((name) => ({ name, value: 'hunter2' })), args: ['--api-key', 'hunter2'] },
    { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2', 'a.io/token': 'hunter2' } },
  );
  const before = structuredClone(original);
  expect(JSON.stringify(withoutSecrets(original))).not.toMatch(/hunter2|last-applied/);
  expect(original).toEqual(before);
});

test('what only sounds like a secret stays', () => {
  const harmless = pod(
    {
      image: 'vllm/vllm-openai@sha256:abc',
      args: ['--max-num-batched-tokens', '8192', '--tokenizer', 'org/model', '--no-auth', '--model', 'm'],
      env: [
        { name: 'TIME_TO_FIRST_TOKEN', value: '0.5' },
        { name: 'HF_TOKEN', valueFrom: { secretKeyRef: { name: 'hf', key: 'token' } } },
      ],
    },
    { labels: { auth: 'on' }, annotations: { 'k8s.f5.com/service-settings': '{"token":{"10.0.0.1":"100"}}' } },
  );
  expect(withoutSecrets(harmless)).toEqual(harmless);
});

test("an analyzer's password goes from its status too, even when it is a number", () => {
  const clean = withoutSecrets({
    apiVersion: 'k8s.f5net.com/v1alpha1',
    kind: 'F5BigAnalyzer',
    metadata: { name: 'a' },
    spec: { dataSources: [{ auth: { password: 'hunter2' } }, { password: 4711 }, { password: '' }] },
    status: { message: 'hunter2 was refused' },
  });
  expect(clean.spec.dataSources).toEqual([
    { auth: { password: '[redacted]' } },
    { password: '[redacted]' },
    { password: '' },
  ]);
  expect(clean.status).toEqual({ message: '[redacted] was refused' });
});

test('of a Secret only the name is left', () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' } };
  expect(withoutSecrets({ ...secret, data: { a: 'aHVudGVyMg==' } })).toEqual(secret);
});
