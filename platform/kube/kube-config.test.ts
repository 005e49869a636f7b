import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { InputError } from '../problems.ts';
import { kubeConfigForContext, kubeConfigFromFile, kubeConfigInPod } from './kube-config.ts';

let home: string;
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'kube-config-'));
  mkdirSync(join(home, '.kube'));
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, home);
  for (const name of ['KUBECONFIG', 'KUBERNETES_SERVICE_HOST']) vi.stubEnv(name, '');
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

function write(name, text) {
  writeFileSync(join(home, name), text);
  return join(home, name);
}

const kubeconfig = (port) => `
current-context: production
clusters:
  - { name: big, cluster: { server: "https://127.0.0.1:1" } }
  - { name: small, cluster: { server: "https://127.0.0.1:${port}", certificate-authority: ca.crt } }
users:
  - { name: admin, user: { token: one } }
  - { name: tester, user: { token: two } }
contexts:
  - { name: production, context: { cluster: big, user: admin } }
  - { name: lab, context: { cluster: small, user: tester } }
  - { name: broken, context: { cluster: gone, user: tester } }
`;

test('a file gives its own current context', () => {
  expect(kubeConfigFromFile(write('own', kubeconfig(2))).getCurrentUser().name).toBe('admin');
});

test('a named context holds nothing of the current one', () => {
  write('.kube/config', kubeconfig(2));
  expect(kubeConfigForContext('lab')).toMatchObject({
    currentContext: 'lab',
    clusters: [{ server: 'https://127.0.0.1:2', caFile: join(home, '.kube', 'ca.crt') }],
    users: [{ token: 'two' }],
  });
});

test('in KUBECONFIG the first file wins, and absent files are passed over', () => {
  const paths = [join(home, 'absent'), write('first', kubeconfig(3)), write('second', kubeconfig(4))];
  vi.stubEnv('KUBECONFIG', paths.join(delimiter));
  expect(kubeConfigForContext('lab').getCurrentCluster().server).toBe('https://127.0.0.1:3');
});

test.each([
  ['labs', 'no context is named "labs"; the contexts are production, lab, broken'],
  ['', 'no context is named ""'],
  ['broken', 'names the cluster "gone", which is not defined'],
])('the context "%s" is refused', (name, message) => {
  write('.kube/config', kubeconfig(2));
  expect(() => kubeConfigForContext(name)).toThrow(InputError);
  expect(() => kubeConfigForContext(name)).toThrow(message);
});

test('a bad file is named, and its credentials are not quoted', () => {
  expect(() => kubeConfigFromFile(join(home, 'absent'))).toThrow('absent: no such file');
  const read = () => kubeConfigFromFile(write('bad', 'token: secret\n  x: ['));
  expect(read).toThrow('bad: is not a usable kubeconfig');
  expect(read).not.toThrow('secret');
});

test('there is a service account only in a pod', () => {
  expect(kubeConfigInPod()).toBeUndefined();
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1');
  vi.stubEnv('KUBERNETES_SERVICE_PORT', '443');
  expect(kubeConfigInPod().getCurrentCluster().server).toBe('https://127.0.0.1:443');
});
