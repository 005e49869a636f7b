import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { packagePath, readReached } from '../../platform/installation.ts';
import { gitUrlOf, install, outputIn, projectIn, runIn, snapshotIn, tarballOf } from '../../testing/api/install.ts';

const SHIPPED = 'node_modules/weighbridge';

const folder = mkdtempSync(join(tmpdir(), 'weighbridge-'));
const projects = new Map<string, string>();
beforeAll(async () => {
  const snapshot = await snapshotIn(folder);
  projects.set('npm pack', await projectIn(folder, await tarballOf(snapshot)));
  projects.set('a git URL', await projectIn(folder, gitUrlOf(snapshot)));
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test('both ways install the same files', async () => {
  const [packed, cloned] = [...projects.values()].map((project) => join(project, SHIPPED));
  // V8 never writes the same code cache twice.
  const flags = ['--recursive', '--brief', '--exclude=*.cache'];
  expect(await runIn(folder, 'diff', ...flags, packed, cloned)).toMatchObject({ stdout: '', code: 0 });
});

describe.each(['npm pack', 'a git URL'])('installed from %s', (source) => {
  let project: string;
  beforeAll(() => {
    project = projects.get(source);
  });

  const weighbridge = (...args) => outputIn(project, 'node_modules/.bin/weighbridge', ...args);
  const printedBy = (code) => outputIn(project, 'node', '--input-type=module', '-e', code);
  const evaluate = async (code) => JSON.parse(await printedBy(code));
  const shipped = (path) => readFileSync(join(project, SHIPPED, path), 'utf8');

  test('it brings only what it loads at run time', () => {
    const packages = readdirSync(join(project, 'node_modules')).filter((name) => !name.startsWith('.'));
    expect(packages).toEqual(['re2js', 'tinypool', 'weighbridge']);
    const files = readdirSync(join(project, SHIPPED), { recursive: true });
    expect(files.filter((path) => /(?<!\.d)\.ts$|fixtures/.test(path))).toEqual([]);
  });

  test('it holds the licences of what it bundles', () => {
    const licences = shipped('dist/THIRD-PARTY-LICENSES.txt');
    for (const name of ['zod', 'yaml', '@kubernetes/client-node', 'ws']) {
      const text = readFileSync(packagePath(`node_modules/${name}/LICENSE`), 'utf8');
      expect(licences).toContain(`\n${name} `);
      expect(licences).toContain(text.trim());
    }
  });

  test('it runs the bundled library', async () => {
    const [, passed] = /(\d+) passed, 0 failed/.exec(await weighbridge('run', '--library'));
    expect(Number(passed)).toBeGreaterThan(70);
  });

  test('it runs a custom script', async () => {
    expect(await weighbridge('run', `${SHIPPED}/examples/scripts/prometheus.yaml`)).toContain('1 passed, 0 failed');
  });

  test('it tunes on worker threads', async () => {
    const scenario = packagePath('harness/tools/tune/fixtures/overloaded.yaml');
    const flags = '--seeds 2 --schedules 10s --presets off,high --attainment 1 --workers 2 --json'.split(' ');
    expect(JSON.parse(await weighbridge('tune', scenario, ...flags)).recommendation.candidate).toBe('high-10s');
  });

  test("its API compiles in a strict project with no other types, and gives the command's results", async () => {
    await outputIn(project, packagePath('node_modules/.bin/tsc'));
    const seen = await evaluate("console.log(JSON.stringify((await import('./use-api.js')).seen))");
    const run = JSON.parse(await weighbridge('run', 'scenarios/even.yaml', '--seed', '7', '--json'));
    const dump = `${SHIPPED}/examples/dumps/replaced-pod.yaml`;
    const inspection = await runIn(project, 'node_modules/.bin/weighbridge', 'inspect', dump, '--json');
    expect(seen).toEqual({
      result: run.scenarios[0],
      inspection: JSON.parse(inspection.stdout),
      annotation: '{"llama":{"10.0.0.1":7.0}}',
      badLine: 6,
    });
  });

  test('CommonJS can require it, and nothing can reach past its exports', async () => {
    const script = `const { createRequire } = await import('node:module');
      const { runScenario } = createRequire(import.meta.url)('weighbridge');
      const refusal = await import('weighbridge/dist/pod.js').catch(({ code }) => code);
      console.log(JSON.stringify([typeof runScenario, refusal]));`;
    expect(await evaluate(script)).toEqual(['function', 'ERR_PACKAGE_PATH_NOT_EXPORTED']);
  });

  test('the annotations load without the rest', () => {
    const code = [...readReached(join(project, SHIPPED, 'dist'), ['annotations.js']).values()].join('');
    expect(code).toContain('k8s.f5.com/service-settings');
    expect(code.length).toBeLessThan(20_000);
  });

  test('the examples in the manual run', async () => {
    const examples = [...shipped('docs/api.md').matchAll(/```ts\n(.*?)```/gs)].map(([, code]) => code);
    const [inVitest, ...inNode] = examples;
    expect(inVitest).toBe(readFileSync(join(project, 'scenarios.spec.ts'), 'utf8'));
    expect(await Promise.all(inNode.map(printedBy))).toEqual([
      expect.stringMatching(/^passed [\d.]+ [\d.]+\n$/),
      expect.stringMatching(/^[1-9] stale-address\n$/),
      'k8s.f5.com/service-settings {"llama":{"10.244.0.2":100}} 1 0\n',
    ]);
  });

  test('one line turns a folder into vitest tests', async () => {
    await install(project, '--save-dev', `vitest@${manifest.devDependencies.vitest}`);
    const { code, stdout, stderr } = await runIn(project, 'node_modules/.bin/vitest', 'run', '--reporter=verbose');
    expect(stdout).toMatch(/✓ .*even \(scenarios\/even\.yaml\)/);
    expect(stdout).toContain('2 failed | 1 passed (3)');
    expect(stderr).toContain('broken/lopsided.yaml:15  weight of llama-0 on chat');
    expect(stderr).toContain('replay: weighbridge run broken/lopsided.yaml --seed 1');
    expect(stderr).toMatch(/broken\/misspelt\.yaml:6:\d+: backends\[0\]/);
    expect(code).toBe(1);
  });
});
