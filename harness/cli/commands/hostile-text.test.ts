import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterEach, expect, test, vi } from 'vitest';
import { HOSTILE_PIECES } from '../../../reports/testing/hostile-text.ts';
import { elementsOf, rendered, tagsIn, textOf, workflowCommandsIn } from '../../../reports/testing/readers.ts';
import { escapeControls } from '../../../reports/text/printable.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { filesIn } from '../../../testing/cli/shards.ts';
import { analyzer, object, route, slice } from '../../../testing/inspect/dumps.ts';

const TEXT = HOSTILE_PIECES.join('');
/** A scenario's name has at most 200 characters, and no control character. Its file's name may. */
const NAME = TEXT.replace(/[\p{Cc}\p{Zl}]/gu, '').replace(/^(.{70}).*(.{120})$/su, '$1$2');
/** Half a surrogate pair cannot be passed to a script, or be the value of a label. */
const LABEL = TEXT.replace('\ud800', '');
const FILE = '::error::a,line=9 ##[error]<b>|\n\x1b[2J\u202e\'".yaml';
const OBEYED = /(?!\n)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Cs}\uffff]/u;
const OUR_TAGS = ['code', 'h2', 'h3', 'p', 'pre', 'table', 'tbody', 'td', 'th', 'thead', 'tr'];

const asJson = (value) => escapeControls(JSON.stringify(value));
const SERIES = { name: 'depth', labels: { note: LABEL }, value: 7 };
const SCENARIO = {
  version: 1,
  name: NAME,
  description: TEXT,
  duration: '30s',
  backends: [{ name: 'llama', pods: 2, server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100', series: [SERIES] }],
  routes: [{ name: 'chat', backendRefs: [{ name: 'llama' }] }],
  load: [{ route: 'chat', rate: 5, promptTokens: 100, outputTokens: 20 }],
};
const DUMP = [
  route({ a: 1 }, { a: { '10.0.0.1': TEXT, [TEXT]: 1 }, [TEXT]: { '10.0.0.9': 5 } }),
  route({ [TEXT]: 1 }, TEXT, NAME),
  slice('a', ['10.0.0.1'], {}),
  analyzer(TEXT, { [TEXT]: TEXT }),
  object('v1', 'Secret', TEXT),
];

afterEach(() => vi.unstubAllEnvs());

/** Holds all that the command prints and writes to the rules of its format, and gives it back. */
async function outputsOf(command, content, flags = [], others = {}) {
  const folder = folderWith({ [FILE]: asJson(content), ...others });
  vi.stubEnv('GITHUB_WORKSPACE', folder);
  const args = [command, join(folder, FILE), ...flags, '--out', join(folder, 'out')];
  const plain = await weighbridge(...args, '--verbose');
  expect(plain.code, plain.stderr).toBeLessThan(2);
  expect(plain.stdout + plain.stderr).not.toMatch(OBEYED);
  expect(workflowCommandsIn(plain.stdout + plain.stderr)).toEqual([]);
  const { stdout, stderr } = await weighbridge(...args, '--json', '--github-annotations');
  expect(stdout + stderr).not.toMatch(OBEYED);
  expect(workflowCommandsIn(stdout)).toEqual([]);

  expect(readdirSync(folder).sort()).toEqual([FILE, 'out', ...Object.keys(others)].sort());
  const files = filesIn(join(folder, 'out'));
  for (const [name, text] of Object.entries(files)) {
    expect(name).toMatch(/^[a-z0-9][a-z0-9.-]{0,120}$/);
    if (name.endsWith('.html')) expect(text).not.toMatch(/<script>alert|<img src=x/);
    if (/\.(xml|md|csv)$|^result/.test(name)) expect(text, name).not.toMatch(OBEYED);
    if (!name.endsWith('.csv')) continue;
    const cells = [...parse(text).flat(), ...text.split(/[;\n]/)];
    expect(cells.filter((cell) => /^[\s"]*[=+@-]/.test(cell) && Number.isNaN(Number(cell)))).toEqual([]);
  }
  const summary = rendered(files['summary.md']);
  expect(OUR_TAGS).toEqual(expect.arrayContaining(tagsIn(summary)));
  expect(textOf(summary)).toContain(escapeControls(NAME));
  const suites = elementsOf(files['junit.xml']).filter(({ tag }) => tag === 'testsuite');
  expect(suites.map(({ attributes }) => attributes.name).join()).toContain(escapeControls(NAME));
  return { result: JSON.parse(stdout), marks: workflowCommandsIn(stderr), files };
}

test("a scenario's names, annotation and query stay text", async () => {
  const { result, marks, files } = await outputsOf('run', {
    ...SCENARIO,
    analyzer: 'none',
    events: [{ at: '1s', do: 'set-annotation', route: 'chat', value: TEXT }],
    expect: [{ check: 'promql', query: `sum(depth{note=${asJson(LABEL)}})`, from: '20s', max: 0 }],
  });
  expect(result.scenarios).toMatchObject([{ name: NAME, expectations: [{ observed: 14 }] }]);
  expect(marks).toMatchObject([
    { command: 'error', file: escapeControls(FILE), line: '1' },
    { command: 'warning', file: escapeControls(FILE) },
  ]);
  const [, timeline] = Object.entries(files).find(([name]) => name.endsWith('.timeline.csv'));
  expect(parse(timeline, { columns: true }).at(-1).annotation).toBe(`'${escapeControls(TEXT).replace(';@', ";'@")}`);
});

test('what a script says stays text', async () => {
  const script = `import sys\nprint(${asJson(LABEL)}, file=sys.stderr)\nraise Exception(${asJson(LABEL)})\n`;
  const scenario = {
    ...SCENARIO,
    analyzer: { schedule: '20s', script: { type: 'custom', custom: { file: 'say.py' } } },
    expect: [{ check: 'weight', route: 'chat', pod: 'llama-0', from: '25s', max: 1 }],
  };
  const { result, marks } = await outputsOf('run', scenario, [], { 'say.py': script });
  expect(JSON.stringify(result.scenarios[0].notices)).toContain('::error::forged');
  const [{ expectations, notices }] = result.scenarios;
  expect(marks).toHaveLength(expectations.length + notices.filter(({ level }) => level === 'warning').length);
});

test("a tuned scenario's name stays text", async () => {
  const scenario = { ...SCENARIO, analyzer: { schedule: '10s', script: analyzer('').spec.script } };
  const flags = ['--seeds', '1', '--presets', 'off', '--schedules', '10s', '--workers', '1', '--ttft', '1ms'];
  const { marks } = await outputsOf('tune', scenario, [...flags, '--attainment', '99']);
  expect(marks).toMatchObject([{ command: 'error', file: escapeControls(FILE) }]);
});

test("a dump's names, keys and values stay text", async () => {
  const { result, marks } = await outputsOf('inspect', { apiVersion: 'v1', kind: 'List', items: DUMP });
  expect(result.counts.error).toBeGreaterThan(2);
  expect(marks).toHaveLength(result.counts.error + result.counts.warning);
});

test.each(['validate', 'run', 'tune', 'explore', 'calibrate'])("%s's refusal stays text", async (command) => {
  const folder = folderWith({ [FILE]: asJson({ ...SCENARIO, [TEXT]: 1, duration: TEXT }) });
  const { code, stdout, stderr } = await weighbridge(command, join(folder, FILE));
  expect(code).toBe(2);
  expect(stdout + stderr).not.toMatch(OBEYED);
  expect(workflowCommandsIn(stdout + stderr)).toEqual([]);
});
