import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { repository } from '../../../testing/cli/repository.ts';
import { filesIn } from '../../../testing/cli/shards.ts';

const scenario = (keys = {}) =>
  JSON.stringify({
    version: 2,
    duration: '20s',
    backends: [{ name: 'llama', pods: 2, server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100' }],
    manifests: ['route.yaml'],
    analyzer: 'none',
    load: [{ route: 'chat', rate: 5, promptTokens: 512, outputTokens: 256 }],
    expect: [{ check: 'failed', max: 0 }],
    ...keys,
  });
const ROUTE = `apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: chat }
spec: { rules: [{ backendRefs: [{ name: llama, port: 8000 }] }] }
`;
const HASTY_ROUTE = ROUTE.replace('{ backendRefs', '{ timeouts: { request: 1s }, backendRefs');
const CHANGE = 'HTTPRoute chat: spec.rules[0].timeouts.request: unset → 1s';
const TRACE = 'TIMESTAMP,ContextTokens,GeneratedTokens\n2024-01-01 00:00:00,100,10\n2024-01-01 00:00:05,100,10\n';

async function diff(...args) {
  const printed = await weighbridge('diff', '--base', 'HEAD', '--seeds', '3', '--workers', '1', '--json', ...args);
  return { ...printed, scenarios: JSON.parse(printed.stdout || '{}').scenarios };
}

const refused = (cause) => ({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });
const caught = (name) => ({ code: 1, scenarios: [{ changedInputs: [`${name}: ${CHANGE}`] }] });

test('reads manifests from git, and leaves the working tree and the index alone', async () => {
  const { top, git, write } = repository({ 'a.yaml': scenario(), 'route.yaml': ROUTE });
  write({ 'route.yaml': HASTY_ROUTE });
  const outcome = await diff(top);
  expect(outcome).toMatchObject(caught('route.yaml'));
  expect(outcome.scenarios[0].figures.at(-1)).toMatchObject({ unit: 'check', before: 0, after: 100, line: 1 });
  expect(outcome.scenarios[0].sharedInputs).toEqual([]);
  expect(git('status', '--short')).toBe(' M route.yaml\n');
  expect(await diff(top, '--base=--help')).toMatchObject(refused('knows no commit'));
});

test("works from a git hook, whose variables name the hook's repository", async () => {
  const { at, write } = repository({ 'in/a.yaml': scenario(), 'in/route.yaml': ROUTE });
  write({ 'in/route.yaml': HASTY_ROUTE });
  vi.stubEnv('GIT_DIR', at('.git'));
  expect(await diff(at('in'))).toMatchObject(caught('route.yaml'));
});

describe('a file that the base lacks', () => {
  const backend = (keys) => ({ backends: [{ name: 'llama', pods: 2, server: 'vllm', ...keys }] });
  const textOf = (path) => readFileSync(packagePath(path), 'utf8');
  const CONFIG = {
    ...{ architectures: ['LlamaForCausalLM'], model_type: 'llama', vocab_size: 32000, max_position_embeddings: 4096 },
    ...{ hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32, num_attention_heads: 32 },
  };

  test.each([
    ['manifests[0]', { manifests: ['made'] }, ROUTE],
    ['events[0].file', { events: [{ at: '5s', do: 'apply', file: 'made' }] }, ROUTE],
    ['backends[0].profile', backend({ profile: 'made' }), textOf('testing/released/fixtures/6839b39/profile.yaml')],
    ['backends[0].model.config', backend({ gpu: 'h100', model: { config: 'made' } }), JSON.stringify(CONFIG)],
    [
      'analyzer.script.custom.file',
      { analyzer: { schedule: '10s', script: { type: 'custom', custom: { file: 'made' } } } },
      'print()',
    ],
  ])('is refused at %s', async (field, keys, made) => {
    const { top } = repository({ 'a.yaml': scenario(keys), 'route.yaml': ROUTE, '.gitignore': 'made', made });
    const { code, stderr } = await diff(top);
    expect(stderr).toMatch(/^HEAD:a\.yaml:1:\d+: /);
    expect(stderr).toContain(`${field}: HEAD:made: the base has no such file, since git ignores it;`);
    expect(code).toBe(2);
  });

  test.each([
    ['not yet added', 'new.yaml', {}, 'no such file; commit it'],
    ['behind a link', 'link.yaml', { 'link.yaml': { to: 'out/r.yaml' } }, 'git ignores it'],
    ['behind a linked folder', 'link/r.yaml', { link: { to: 'out' } }, 'git ignores it'],
    ['beside the repository', '../r.yaml', {}, 'outside the repository'],
    ['outside, by an absolute path', '$TOP/../r.yaml', {}, 'outside the repository'],
    ['outside, by a link', 'link.yaml', { 'link.yaml': { to: '../r.yaml' } }, 'outside the repository'],
    ['outside, by an absolute link', 'link.yaml', { 'link.yaml': { to: '$TOP/../r.yaml' } }, 'outside the repository'],
    ['tracked, by an absolute path', '$TOP/route.yaml', {}, 'absolute path or link'],
    ['tracked, by an absolute link', 'link.yaml', { 'link.yaml': { to: '$TOP/route.yaml' } }, 'absolute path or link'],
  ])('is refused when it is %s', async (_, name, files, cause) => {
    const tracked = { 'a.yaml': scenario({ manifests: [name] }), 'route.yaml': ROUTE, '.gitignore': 'out', ...files };
    const { at, write } = repository(tracked);
    write({ 'new.yaml': ROUTE, 'out/r.yaml': ROUTE, '../r.yaml': ROUTE });
    expect(await diff(at('a.yaml'))).toMatchObject(refused(cause));
  });

  test('is refused when it is found beside a config, where the base would go on without it', async () => {
    const { top } = repository({
      'a.yaml': scenario(backend({ gpu: 'h100', model: { config: 'config.json' } })),
      'route.yaml': ROUTE,
      'config.json': JSON.stringify(CONFIG),
      'hf_quant_config.json': '{"quantization": {"quant_algo": "FP8"}}',
      '.gitignore': 'hf_quant_config.json',
    });
    expect(await diff(top)).toMatchObject(
      refused('hf_quant_config.json: the base has no such file, since git ignores it'),
    );
  });

  test('is compared when only the later version names it', async () => {
    const { top, write } = repository({ 'a.yaml': scenario(), 'route.yaml': ROUTE });
    write({ 'a.yaml': scenario({ manifests: ['new.yaml'] }), 'new.yaml': HASTY_ROUTE });
    expect((await diff(top)).code).toBe(1);
  });

  test('is an added scenario, unless git ignores it', async () => {
    const { at, write } = repository({ 'route.yaml': ROUTE, '.gitignore': 'made.yaml' });
    write({ 'new.yaml': scenario(), 'made.yaml': scenario() });
    expect(await diff(at('new.yaml'))).toMatchObject({ code: 0, scenarios: [{ verdict: 'added' }] });
    for (const named of ['made.yaml', '.']) expect(await diff(at(named))).toMatchObject(refused('git ignores it'));
  });
});

test('a link leads where it did at the base, in a scenario and on the command line', async () => {
  const { at, write } = repository({
    ...{ 'v1/a.yaml': scenario(), 'v1/route.yaml': ROUTE, 'v2/a.yaml': scenario(), 'v2/route.yaml': HASTY_ROUTE },
    ...{ 'b.yaml': scenario({ manifests: ['live/route.yaml'] }), live: { to: 'v1' }, '../door': { to: 'project' } },
  });
  write({ live: { to: 'v2' } });
  expect(await diff(at('b.yaml'))).toMatchObject(caught('live/route.yaml'));
  expect(await diff(at('../door/live'))).toMatchObject(caught('route.yaml'));
});

describe('a trace', () => {
  const playing = (...traces) => scenario({ load: traces.map((trace) => ({ route: 'chat', trace })) });

  test('that git does not have is shared, and every report names it', async () => {
    const { top, at } = repository({
      'a.yaml': playing('big/ignored.csv', '../beside.csv', 'link/linked.csv', '$TOP/big/absolute.csv', 'tracked.csv'),
      'b.yaml': scenario({
        load: [{ route: 'chat', rate: { file: 'big/rate.csv' }, promptTokens: 9, outputTokens: 9 }],
      }),
      ...{ 'route.yaml': ROUTE, '.gitignore': 'big', link: { to: '../far' }, 'tracked.csv': TRACE },
      ...{ 'big/ignored.csv': TRACE, '../beside.csv': TRACE, '../far/linked.csv': TRACE, 'big/absolute.csv': TRACE },
      'big/rate.csv': 'time,rate\n2024-01-01 00:00:00,2\n2024-01-01 00:00:10,2\n',
    });
    const out = folderWith();
    const { code, stderr, scenarios } = await diff(top, '--out', out);
    const fromHere = (name) => relative('.', at(name));
    const shared = [
      [...['big/ignored.csv', '../beside.csv', 'link/linked.csv'].map(fromHere), at('big/absolute.csv')],
      [fromHere('big/rate.csv')],
    ];
    expect({ code, scenarios }).toMatchObject({
      code: 0,
      scenarios: shared.map((sharedInputs) => ({ verdict: 'same', changedInputs: [], sharedInputs })),
    });
    const reports = [stderr, ...Object.values(filesIn(out))];
    expect(reports).toHaveLength(5);
    for (const report of reports) {
      for (const file of shared.flat()) expect(report).toContain(file);
      expect(report).not.toMatch(/no input changed|weighbridge-base/);
    }
  });

  test('that git has is never shared', async () => {
    const { at, write } = repository({
      ...{ 'a.yaml': playing('t.csv'), 'b.yaml': playing('$TOP/t.csv'), 'route.yaml': ROUTE, 't.csv': TRACE },
    });
    write({ 't.csv': TRACE.replace(',10\n', ',11\n') });
    expect((await diff(at('a.yaml'))).scenarios).toMatchObject([{ changedInputs: ['t.csv'], sharedInputs: [] }]);
    expect(await diff(at('b.yaml'))).toMatchObject(refused('absolute path or link'));
  });
});

describe('a submodule', () => {
  /** The route is in a submodule of a submodule, and has changed since the commit that the base pins. */
  function nested() {
    const routes = repository({ 'route.yaml': ROUTE, 'own.yaml': scenario() });
    const charts = repository({ 'README.md': '' });
    const project = repository({ 'a.yaml': scenario({ manifests: ['my charts/routes/route.yaml'] }) });
    charts.git('submodule', 'add', routes.top, 'routes');
    charts.commit();
    project.git('submodule', 'add', '--name', 'charts.v1', charts.top, 'my charts');
    project.git('submodule', 'update', '--init', '--recursive');
    project.commit();
    project.write({ 'my charts/routes/route.yaml': HASTY_ROUTE });
    project.git('-C', 'my charts/routes', 'commit', '--all', '--message', 'b');
    return project;
  }

  test('is read at the commit that the base pins', async () => {
    const { at } = nested();
    expect(await diff(at('a.yaml'))).toMatchObject(caught('my charts/routes/route.yaml'));
    expect(await diff(at('my charts/routes/own.yaml'))).toMatchObject(caught('route.yaml'));
    // To one who works in it, the revision is its own.
    const line = [packagePath('dist/weighbridge.js'), 'diff', '--base', 'HEAD', '.', '--workers', '1'];
    expect(String(spawnSync(process.execPath, line, { cwd: at('my charts/routes') }).stdout)).toMatch(/^SAME/);
  });

  test('is still read once it has been removed', async () => {
    const { at, git, write } = nested();
    git('rm', '--force', 'my charts');
    write({ 'a.yaml': scenario(), 'route.yaml': HASTY_ROUTE });
    expect(await diff(at('a.yaml'))).toMatchObject({ code: 1 });
  });

  test('whose commit was not fetched is refused, but only by a scenario that needs it', async () => {
    const { at, git, write, commit } = nested();
    commit({ 'b.yaml': scenario(), 'route.yaml': ROUTE });
    git('update-index', '--cacheinfo', `160000,${'1'.repeat(40)},my charts`);
    git('commit', '--message', 'c');
    write({ 'route.yaml': HASTY_ROUTE });
    expect(await diff(at('b.yaml'))).toMatchObject(caught('route.yaml'));
    for (const name of ['a.yaml', 'my charts/routes/own.yaml'])
      expect(await diff(at(name))).toMatchObject(refused("my charts: this clone lacks the submodule's commit 1111"));
  });
});
