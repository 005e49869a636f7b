import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { BUG_REPORT, F5_DOCS, listOf, object, route, slice, withMetadata } from '../../../testing/inspect/dumps.ts';

const EVEN = { a: 1, b: 1 };
const weights = (a, b) => ({ a: { '10.0.0.1': a }, b: { '10.0.1.1': b } });
const ENDPOINTS = [slice('a', ['10.0.0.1']), slice('b', ['10.0.1.1'])];

async function inspect(content, ...flags) {
  const folder = folderWith({ 'dump.json': typeof content === 'string' ? content : listOf(content) });
  const { stdout, ...rest } = await weighbridge('inspect', join(folder, 'dump.json'), ...flags);
  return { ...rest, stdout: stdout.replaceAll(`${folder}/`, '') };
}

test.each([
  [BUG_REPORT, ['--fail-on', 'warning'], 0],
  [F5_DOCS, [], 0],
  [F5_DOCS, ['--fail-on', 'warning'], 1],
  [[route(EVEN, weights(50, true))], [], 1],
  [F5_DOCS, ['--fail-on', 'nothing'], 2],
  [[object('apps/v1', 'DaemonSet', 'web')], [], 2],
])('%j with %j exits with %i', async (content, flags, code) => {
  expect((await inspect(content, ...flags)).code).toBe(code);
});

test('--json prints the result alone, and --out writes the same', async () => {
  const out = folderWith();
  const { stdout } = await inspect(
    [route(EVEN, weights(99, 1)), object('apps/v1', 'DaemonSet', 'web')],
    '--json',
    '--out',
    out,
  );
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    routes: [{ scope: 'route' }],
    passedOver: [{ kind: 'DaemonSet', count: 1 }],
  });
  expect(readFileSync(join(out, 'result.json'), 'utf8').replace(/(?<="source": ").*\//, '')).toBe(stdout);
});

test('readings stand side by side', async () => {
  expect((await inspect([route(EVEN, weights(30, 10)), ...ENDPOINTS])).stdout).toContain(
    [
      '  backend / pod     declared   weight   effective   if route   if backend',
      '  a                    50.0%       30           ?      75.0%        50.0%',
      '    10.0.0.1  a-0                  30           ?      75.0%        50.0%',
    ].join('\n'),
  );
});

test('several versions show how the weights moved', async () => {
  const at = (resourceVersion, a) => withMetadata(route(EVEN, weights(a, 100 - a)), { resourceVersion });
  expect((await inspect([at('12', 80), at('7', 50)])).stdout).toMatch(/a {2}10\.0\.0\.1 +50 +80 +\+30\n/);
});

test("a user's text stays text, in the report and in its commands", async () => {
  const dump = [route({ 'a; $(id)': 1 }, { '\u001b[2J\u202e': { '10.0.0.1': 99 } }, 'x\u009b\ny')];
  const [{ stdout }, json] = [await inspect(dump), await inspect(dump, '--json')];
  expect((stdout + json.stdout).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  expect(stdout).toContain("-l 'kubernetes.io/service-name=a; $(id)'");
  expect(JSON.parse(json.stdout).routes[0].name).toBe('x\u009b\ny');
});

test('among many routes, only those with something wrong are shown in full', async () => {
  const healthy = Array.from({ length: 20 }, (_, index) => route(EVEN, weights(50, 50), `ok-${index}`));
  const dump = [route(EVEN, weights(50, -1), 'broken'), ...healthy, ...ENDPOINTS];
  const tables = async (...flags) => (await inspect(dump, ...flags)).stdout.match(/backend \/ pod/g).length;
  expect([await tables(), await tables('--verbose')]).toEqual([1, 21]);
});
