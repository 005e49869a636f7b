import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { InputError } from '../../../platform/problems.ts';
import { dumpOfText } from '../../../testing/inspect/dumps.ts';

const KEY = 'k8s.f5.com/service-settings';
const WEIGHTS = '{"pool-3":{"10.244.114.53":33.0,"10.244.114.54":"67"}}';

/** What kubectl 1.34 printed for a few objects of ours, less nodes and events. Every secret in them holds `hunter2`. */
const printed = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');
const read = (text) => dumpOfText(text, 'dump');
const objectsIn = (text) => read(text).objects.map(({ object }) => object);
const kindsIn = (text) => objectsIn(text).map(({ kind }) => kind);
const indent = (text) => text.replace(/^(?=.)/gm, '    ');

const [json, yaml] = [printed('list.json'), printed('list.yaml')];
const objects = objectsIn(json);
const items = JSON.parse(json).items;

describe("kubectl's output", () => {
  test('a List gives the kinds that affect weights, with the live annotation and no secret', () => {
    expect(kindsIn(json)).toEqual(['HTTPRoute', 'L4Route', 'F5BigAnalyzer', 'ConfigMap', 'Service', 'Pod']);
    expect(read(json).passedOver).toEqual(new Map([['Secret', 1]]));
    expect(objects[0].metadata.annotations[KEY]).toBe('{"llama":{"10.244.1.11":60.0},"canary":{"10.244.2.11":40.0}}');
    expect(objects[0].spec).toEqual(items[0].spec);
    expect(JSON.stringify(objects)).not.toMatch(/hunter2|stale/);
  });

  test.each([json, yaml])('each object is placed at its first line', (text) => {
    const lines = text.split('\n');
    const starts = read(text).objects.map(({ place }) => lines[place.line - 1]);
    for (const start of starts) expect(start).toMatch(/^(- apiVersion| {8}\{$)/);
    expect(new Set(read(text).objects.map(({ place }) => place.line)).size).toBe(6);
  });

  test.each(['cluster-info.txt', 'cluster-info-yaml.txt'])('%s has typed lists and logs', (name) => {
    const withLog = printed(name).replace(/^==== START.*\n/m, '$&{"kind": "Pod", "broken\nkind: Pod');
    expect(kindsIn(withLog)).toEqual(['Service', 'Pod']);
    expect(objectsIn(withLog)[0].spec).toEqual(objects[4].spec);
  });

  test('describe gives custom resources as get does, and says that it cannot for a Service', () => {
    const described = objectsIn(printed('describe.txt'));
    expect(described).toHaveLength(3);
    for (const [index, object] of described.entries()) expect(object).toMatchObject(objects[index]);
    expect(read(printed('describe.txt')).notes).toEqual([expect.stringContaining('only for custom resources')]);
  });

  test('a description that stops within its spec is noted', () => {
    const [start] = printed('describe.txt').split('Matches:');
    expect(read(start).notes).toEqual([expect.stringContaining('may be cut short')]);
  });

  test('an annotation that describe has cut is refused', () => {
    expect(() => read(printed('describe-cut.txt'))).toThrow(/^dump:5: is truncated.*kubectl get -o json/);
  });
});

test.each(
  Object.entries({
    YAML: yaml,
    KYAML: printed('list.kyaml'),
    'YAML documents': items.map((item) => stringify(item)).join('---\n'),
    'YAML appended with >>': items.map((item) => stringify(item)).join(''),
    'JSON end to end': items.map((item) => JSON.stringify(item)).join(''),
    'a JSON array': JSON.stringify(items),
    'a YAML list': stringify(items),
    'aliases to an earlier item': stringify({ kind: 'List', first: items[0], items }),
    CRLF: yaml.replaceAll('\n', '\r\n'),
    CR: yaml.replaceAll('\n', '\r'),
    colours: json.replaceAll('"kind"', '\x1b[34;1m"kind"\x1b[0m'),
    prompts: `me@host:~$ kubectl get all \\\n  -o yaml\nWarning: v1 is deprecated\n${yaml}me@host:~$ `,
    PowerShell: `PS C:\\Users\\me> kubectl get all -o json\n${json}PS C:\\Users\\me>`,
    Markdown: `Hi, see [this](x):\n\n- note: it is odd\n\n\`\`\`yaml\n$ k get all\n${yaml}\`\`\`\nAny idea?`,
    'an indented fence': `1. The dump:\n\n${indent(`\`\`\`\n${yaml}\`\`\`\n`)}`,
    'several commands': items
      .map((item, index) => `[root@host ~]# kubectl get x\n${index % 2 ? JSON.stringify(item) : stringify(item)}`)
      .join('\n'),
  }),
)('%s gives the same objects', (_, text) => {
  expect(objectsIn(text)).toEqual(objects);
});

test.each([
  WEIGHTS,
  `'${WEIGHTS}'`,
  `"${WEIGHTS}"`,
  JSON.stringify(WEIGHTS),
  JSON.stringify(WEIGHTS).slice(1, -1),
  `${KEY}: '${WEIGHTS}'`,
  `${KEY}=${WEIGHTS}`,
  `${KEY}: |\n  ${WEIGHTS}\n`,
  `Annotations:  ${KEY}:\n                ${WEIGHTS}`,
  `  "${KEY}": ${JSON.stringify(WEIGHTS)},`,
  `"annotations": {\n  "${KEY}": ${JSON.stringify(WEIGHTS)}\n},`,
  JSON.stringify({ other: 'a', [KEY]: WEIGHTS }),
  `metadata:\n  annotations:\n    ${KEY}: '${WEIGHTS}'`,
  `$ kubectl get httproute -o jsonpath='{..}'\n${WEIGHTS}me@host:~$ `,
])('the bare annotation is kept as written in %s', (text) => {
  expect(read(text).bareAnnotations.map((annotation) => annotation.text)).toEqual([WEIGHTS]);
});

test('weights that are whole but no JSON are kept, to be reported', () => {
  const text = '{"llama": {"10.0.0.1": NaN}}';
  expect(read(text).bareAnnotations).toEqual([{ text, place: { file: 'dump', line: 1 } }]);
  expect(() => read(text.replace('NaN}}', '5}'))).toThrow('dump:1: is truncated');
});

test('metrics may stand among objects, as a page, an answer or an item', () => {
  const result = [{ metric: { __name__: 'up', instance: 'http://me:hunter2@a' }, value: [1, '1'] }];
  const answer = { status: 'success', data: { resultType: 'vector', result } };
  const item = { apiVersion: 'weighbridge/v1', kind: 'PrometheusResult', metadata: { name: 'up' }, result: answer };
  const page = '# TYPE vllm:num_requests_running gauge\nvllm:num_requests_running{model_name="m"} 3\n';
  const dump = read(`${JSON.stringify(answer)}\n$ curl a\n${page}${stringify({ kind: 'List', items: [item] })}`);
  expect(dump.series.map(({ labels, place }) => [place.line, labels.instance ?? labels.model_name])).toEqual([
    [1, 'http://a'],
    [4, 'm'],
    [7, 'http://a'],
  ]);
});

test('what is not read is counted or noted', () => {
  const dump = read('apiVersion: serving.knative.dev/v1\nkind: Service\n---\n{"password": "hunter2"}\n');
  expect(dump.passedOver).toEqual(new Map([['Service.serving.knative.dev', 1]]));
  expect(dump.notes).toEqual(['dump: ignored text that is not an object, annotation or metric, from line 4']);
});

const aliases = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['{"kind": "Pod",\n"password": hunter2, "a": 1}', 'dump:2: not valid JSON: expected a value'],
  ['{"kind": "Pod",\n"password": "hunter2', 'dump:2: is truncated'],
  ['  "password": "hunter2",\n  "kind": "Pod"\n}', 'dump:1: is truncated'],
  ['{"kind": "Pod",\n"password": "hunter2\n", "a": 1}', 'dump:2: not valid JSON: expected a closing quote'],
  ['{"kind": "Pod", "a": "\\\\"\n"password": "hunter2"}', 'dump:2: not valid JSON: expected ","'],
  ['kind: Pod\npassword: *hunter2', 'dump:2: not valid YAML: unidentified alias'],
  ['kind: Pod\npassword: !hunter2 a', 'dump:2: not valid YAML: unknown tag'],
  ['kind: Pod\npassword: "hunter2', 'dump:2: is truncated'],
  ['kind: Pod\na: 1\na: hunter2', 'dump:3: not valid YAML: duplicated mapping key'],
  ['apiVersion: v1\ndata:\n  a: hunter2', 'dump:1: this object has no kind'],
  ['kind: Pod\nmetadata: hunter2', 'dump:1: this Pod has no metadata'],
  ['kind: Pod\nmetadata: {name: a, annotations: [hunter2]}', 'metadata.annotations of this Pod must be a mapping'],
  ['kind: Pod\nmetadata: {name: a, finalizers: hunter2}', 'must be a list of names'],
  [`{"a":${'['.repeat(50_000)}`, 'dump:1: is nested deeper than the limit of 100 levels'],
  [`kind: ${'['.repeat(50_000)}`, 'dump:1: is nested deeper than the limit of 100 levels'],
  [`kind:\n${'- '.repeat(50_000)}`, 'dump:2: is nested deeper than the limit of 100 levels'],
  [`kind: Pod\na0: &a0 hunter2\n${aliases}`, 'dump:1: has aliases that expand past the limit'],
  ['kind: Pod\nspec: &a {b: *a}', 'dump:1: has aliases that expand past the limit'],
])('bad input %# is refused with its place and cause, and is not quoted', (text, message) => {
  expect(() => read(text)).toThrow(message);
  expect(() => read(text)).not.toThrow('hunter2');
});

test.each([json, yaml])('a List that is cut anywhere is refused with a line', (text) => {
  fc.assert(
    fc.property(fc.integer({ min: 30, max: text.lastIndexOf('List') }), (length) => {
      expect(() => read(text.slice(0, length))).toThrow(/^dump:\d+: is truncated/);
    }),
  );
});

test('a damaged dump gives well-formed objects or a located error that quotes no secret', () => {
  const samples = ['list.json', 'list.yaml', 'list.kyaml', 'describe.txt', 'cluster-info.txt'].map(printed);
  const marks = ['', '\n', '\n---\n', ' ', '"', "'", '{', '}', '[', ': ', '- ', '*', '&a ', '!', '\\', '\t', 'null'];
  const edit = fc.tuple(fc.nat(), fc.nat(40), fc.oneof(fc.constantFrom(...marks), fc.string({ unit: 'binary' })));
  const apply = (text, [position, length, added]) =>
    text.slice(0, position % text.length) + added + text.slice((position % text.length) + length);
  fc.assert(
    fc.property(fc.constantFrom(...samples), fc.array(edit, { maxLength: 4 }), (sample, edits) => {
      let found = [];
      try {
        found = objectsIn(edits.reduce(apply, sample));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        expect(error.message).toMatch(/^dump:(\d+:| holds no)/);
        expect(error.message).not.toContain('hunter2');
        return;
      }
      for (const { apiVersion, metadata } of found) {
        const texts = [apiVersion, metadata.name, ...Object.values({ ...metadata.labels, ...metadata.annotations })];
        expect(texts.filter((text) => typeof text !== 'string')).toEqual([]);
      }
    }),
    { numRuns: 500 },
  );
});
