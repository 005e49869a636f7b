import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';

const PASSING = packagePath('harness/cli/commands/fixtures/passing.yaml');
const ROUTE = `apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: chat, namespace: "\${space}" }
spec: { rules: [{ backendRefs: [{ name: llama, port: 8000 }] }] }
`;

test('says what each valid file is', async () => {
  const folder = folderWith({ 'route.yaml': ROUTE });
  const { code, stdout } = await weighbridge('validate', PASSING, folder, '--var', 'space=llm');
  expect(code).toBe(0);
  expect(stdout).toContain(`${PASSING}: valid scenario\n`);
  expect(stdout).toContain(`${join(folder, 'route.yaml')}: valid manifests\n`);
});

test('lists the problems of every file, with --set applied', async () => {
  const { code, stderr } = await weighbridge('validate', PASSING, 'absent.yaml', '--set', 'analyzer.schedule=5s');
  expect(code).toBe(2);
  expect(stderr).toMatch(/schedule.*10s[\s\S]*absent\.yaml: no such file/);
});

test('refuses to validate nothing', async () => {
  expect((await weighbridge('validate')).code).toBe(2);
  expect(await weighbridge('validate', folderWith())).toMatchObject({ code: 2, stdout: '' });
});
