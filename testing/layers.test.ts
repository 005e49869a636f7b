import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { packagePath } from '../platform/installation.ts';
import { folderWith } from './cli/command-line.ts';

const SOUND = {
  'platform/clock.ts': '',
  'reports/run/page.ts': '',
  'analyzer/decide/decide.ts': "import type { Reading } from '../metrics/reading.ts';",
  'analyzer/metrics/reading.ts': "import { now } from '../../platform/clock.ts';",
  'mocks/server/server.ts': '',
  'mocks/server/server.test.ts': "import { sketch } from '../../testing/sketch.ts';",
  'harness/model/scenario.ts': '',
  'harness/run/run.ts': "import type { Scenario } from '../model/scenario.ts';",
  'testing/sketch.ts': '',
};

function check(changes = {}) {
  const options = { cwd: folderWith({ ...SOUND, ...changes }), encoding: 'utf8' } as const;
  return spawnSync(process.execPath, [packagePath('scripts/layers.mjs')], options);
}

test('the check of layers passes imports that lead down', () => {
  expect(check()).toMatchObject({ status: 0, stderr: '' });
});

test.each([
  {
    fault: 'an import of a higher layer',
    changes: { 'harness/model/limits.ts': "import { main } from '../cli/main.ts';" },
    message: 'harness/model/limits.ts imports harness/cli/main.ts: a layer may import only those before it',
  },
  {
    fault: 'an import of a higher top folder',
    changes: { 'platform/clock.ts': "await import('../mocks/server/server.ts');" },
    message: 'platform/clock.ts imports mocks/server/server.ts: platform/ may not import mocks/',
  },
  {
    fault: 'a cycle of folders that only types make',
    changes: { 'analyzer/metrics/gpu.ts': "import type { Decision } from '../decide/decide.ts';" },
    message: /^a cycle of folders: .*analyzer\/metrics\/gpu\.ts imports analyzer\/decide\/decide\.ts/,
  },
  {
    fault: 'an import of testing/',
    changes: { 'mocks/server/server.ts': "import { sketch } from '../../testing/sketch.ts';" },
    message: 'mocks/server/server.ts imports testing/sketch.ts: source may not import what only tests use',
  },
])('the check of layers fails $fault', ({ changes, message }) => {
  expect(check(changes)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
});
