import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { folderWith, weighbridge } from '../../../../testing/cli/command-line.ts';

const FILES = {
  'prod/kustomization.yaml': 'namePrefix: never-rendered-',
  'chart/Chart.yaml': 'name: never-rendered',
  'remote/kustomization.yaml': 'resources: ["https://ada:hunter2@example.invalid/a.git"]',
};

test.each([
  ['{ kustomize: prod }', 3, /prod needs kustomize, which is not on the PATH; install it/],
  ['{ helm: chart }', 3, /chart needs helm, which is not on the PATH; install it/],
  ['{ kustomize: chart }', 2, /chart: has no kustomization.yaml/],
  ['{ kustomize: remote }', 2, /^(?!.*hunter2).*remote\/kustomization.yaml:1.*is remote/s],
  ['{ helm: "oci://example.invalid/a" }', 2, /no such chart; for a remote one, run helm pull/],
  ['{ helm: chart, values: [gone.yaml] }', 2, /gone.yaml: no such file/],
  ['{ helm: chart, release: --post-renderer=a }', 2, /release: expected an RFC 1123 name/],
  ['{ helm: chart, kustomize: prod }', 2, /give only one/],
  ['{ kustomize: prod, values: [] }', 2, /unknown key "values"/],
])('with neither program, %s is exit %i', async (item, code, message) => {
  vi.stubEnv('PATH', folderWith());
  const folder = folderWith({ ...FILES, 'a.yaml': `version: 2\nduration: 1m\nmanifests: [${item}]` });
  expect(await weighbridge('run', join(folder, 'a.yaml'))).toMatchObject({
    code,
    stderr: expect.stringMatching(message),
  });
});
