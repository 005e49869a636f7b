import { expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { dependencyTarballsIn, projectIn, runIn, snapshotIn, tarballOf } from '../../testing/api/install.ts';
import { folderWith } from '../../testing/cli/command-line.ts';

// A git install needs a registry. installed.package.test.ts shows that it gives these same files.
test('installed from npm pack, it runs a custom script on kind', async () => {
  const folder = folderWith();
  const tarball = await tarballOf(await snapshotIn(folder));
  const project = await projectIn(folder, '--offline', tarball, ...(await dependencyTarballsIn(folder)));
  const args = [
    'run',
    packagePath('harness/environments/kind/fixtures/passing-script.yaml'),
    '--env',
    'kind',
    '--json',
  ];
  const { code, stdout, stderr } = await runIn(project, 'node_modules/.bin/weighbridge', ...args);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).scenarios).toMatchObject([{ environment: 'kind', status: 'passed' }]);
});
