import { expect, test } from 'vitest';
import { folderWith } from '../commands/testing/command-line.ts';
import { packagePath } from '../package-root.ts';
import { dependencyTarballsIn, projectIn, runIn, tarballIn } from './testing/install.ts';

test('installed from npm pack, it runs a custom script on kind', async () => {
  const folder = folderWith();
  const project = await projectIn(
    folder,
    '--offline',
    await tarballIn(folder),
    ...(await dependencyTarballsIn(folder)),
  );
  const args = ['run', packagePath('harness/kind/fixtures/passing-script.yaml'), '--env', 'kind', '--json'];
  const { code, stdout, stderr } = await runIn(project, 'node_modules/.bin/weighbridge', ...args);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).scenarios).toMatchObject([{ environment: 'kind', status: 'passed' }]);
});
