import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { analyzer, pod, reproduced, route, slice } from '../../../testing/reproduce/dumps.ts';

const SAMPLE = packagePath('examples/dumps/replaced-pod.yaml');
const PLAIN = [route({ a: { '10.0.0.1': 100 } }, [[{ name: 'a' }]]), slice('a', ['10.0.0.1'])];

function scripted(script, key = 'weigh.py') {
  const custom = { configMapRef: { name: 'code', key }, parameters: [{ key: 'api_token', value: 'hunter2-a' }] };
  const dataSources = [
    { name: 'main', endpoint: 'http://me:hunter2-b@metrics.invalid', username: 'me', password: 'hunter2-c' },
  ];
  const configMap = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'code', namespace: 'llm' },
    data: { [key]: script },
  };
  return [...PLAIN, analyzer({ dataSources, script: { type: 'custom', custom } }), configMap];
}

it('takes the sample dump to a regression test, as the guide does', async () => {
  const out = join(folderWith(), 'new/regression.yaml');
  expect((await weighbridge('reproduce', SAMPLE, '--out', out, '--expect', 'healthy')).code).toBe(0);
  expect((await weighbridge('validate', out)).code).toBe(0);
  expect(await weighbridge('run', out)).toMatchObject({ code: 1, stdout: expect.stringContaining('10.244.1.12') });
  expect((await weighbridge('run', out, '--set', 'pinned=false')).code).toBe(0);
});

it('writes a script for reading, and runs it only when allowed', async () => {
  const marker = join(folderWith(), 'ran');
  const script = `open(${JSON.stringify(marker)}, "w")\nprint('{"status": "success", "weights": {"10.0.0.1": 1}}')\n`;
  const flags = ['--continue', '--expect', 'healthy'];
  const held = await reproduced(scripted(script, '../elsewhere.py'), ...flags);
  expect(readdirSync(held.folder)).toEqual(['bug.script.py', 'bug.yaml', 'dump.json']);
  expect(readFileSync(join(held.folder, 'bug.script.py'), 'utf8')).toBe(script);
  expect((await held.run()).failures).toEqual([]);
  expect(existsSync(marker)).toBe(false);

  expect((await (await reproduced(scripted(script), ...flags, '--allow-script')).run()).failures).toEqual([]);
  expect(existsSync(marker)).toBe(true);
});

it.each([[[]], [['--allow-script']]])('lets out no credential or endpoint with %j', async (flags) => {
  const server = pod('a-pod-0', {
    args: ['serve', '--api-key', 'hunter2-d'],
    env: [{ name: 'HF_TOKEN', value: 'hunter2-e' }],
  });
  const { code, text, stdout, stderr, folder } = await reproduced(
    [...scripted('PASSWORD = "hunter2-f"\n'), server],
    ...flags,
  );
  expect(code).toBe(0);
  expect(text + stdout + stderr + readFileSync(join(folder, 'bug.script.py'))).not.toMatch(/hunter2|metrics\.invalid/);
});

it("keeps the dump's text as text", async () => {
  const key = `x\nduration: 9h # \u001b[2J\u0085\u202e \${var}`;
  const annotation = `{${JSON.stringify(key)}:\n{"10.0.0.1": "it's\u009b"}}`;
  const { text, stdout, run } = await reproduced([route(annotation, [[{ name: key }]], key)]);
  expect(text + stdout).not.toMatch(/[^\n -~]/);
  expect(parse(text).duration).toBe('20s');
  expect(await run()).toMatchObject({ passed: true, timeline: [{ annotation }, { annotation }] });
});

it('overwrites nothing without --force, and never the dump', async () => {
  const { folder, out } = await reproduced(scripted('pass\n'));
  const [dump, script] = [join(folder, 'dump.json'), join(folder, 'bug.script.py')];
  const again = (...flags) => weighbridge('reproduce', dump, '--out', ...flags);
  for (const path of [out, script]) writeFileSync(path, 'mine');
  rmSync(script);
  expect(await again(out)).toMatchObject({ code: 2, stderr: expect.stringContaining('bug.yaml exists; add --force') });
  expect([readFileSync(out, 'utf8'), existsSync(script)]).toEqual(['mine', false]);
  expect((await again(out, '--force')).code).toBe(0);
  rmSync(out);
  expect((await again(out)).stderr).toContain('bug.script.py exists');
  expect((await again(dump, '--force')).stderr).toContain('is one of the inputs');
  expect((await again(folder, '--force')).stderr).toContain('is not a file');
  expect(readdirSync(folder)).toEqual(['bug.script.py', 'dump.json']);
});

it.each([
  [[slice('a', ['10.0.0.1'])], 'nothing to reproduce'],
  [[route(undefined, [[{ name: 'a', weight: 2e6 }]])], 'cannot become a scenario: routes[0].backendRefs[0].weight'],
])('writes nothing of a dump that makes no scenario', async (dump, message) => {
  const { code, stderr, folder } = await reproduced(dump);
  expect([code, readdirSync(folder)]).toEqual([2, ['dump.json']]);
  expect(stderr).toContain(message);
});
