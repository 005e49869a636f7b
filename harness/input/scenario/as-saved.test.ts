import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { loadScenario } from './load-scenario.ts';

const SCENARIO = `version: 1
duration: 30s
backends:
  - { name: b, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: b }] }
`;
const TRACE = 'timestamp,input_length,output_length\n0,1,1\n';
const withTrace = (path) => `${SCENARIO}load:\n  - route: chat\n    trace: ${path}\n`;
const load = (text) => loadScenario(join(folderWith({ 's.yaml': text, 'data/trace.csv': TRACE }), 's.yaml'));

test.each(['data\\trace.csv', '.\\data\\trace.csv', '"data\\\\trace.csv"'])('finds the Windows path %s', (path) => {
  const rows = load(withTrace(path)).load[0].arrivals.open();
  expect([rows.next(), rows.next()]).toEqual([expect.objectContaining({ offsetMs: 0 }), undefined]);
});

test.each([
  [withTrace('"data\\trace.csv"'), /:9:12: .* no such file; in double quotes a backslash starts an escape/],
  [withTrace('"data\\old.csv"'), /:9:17: not valid YAML: in double quotes a backslash starts an escape/],
  [withTrace('C:\\data\\trace.csv'), /:9:12: .* no such file/],
  [SCENARIO.replaceAll('  -', '\t-'), /:4:1: not valid YAML: indent with spaces, not tabs/],
  [`\`\`\`yaml\n${SCENARIO}\`\`\`\n`, /:1:1: not valid YAML: .*; remove the ``` lines of Markdown/],
])('names the cause in %#', (text, message) => {
  expect(() => load(text)).toThrow(message);
});

test.each([
  ['a BOM and CRLF', 'utf8'],
  ['UTF-16', 'utf16le'],
] as const)('runs a script saved with %s', async (_, encoding) => {
  const script = `#!/usr/bin/env python3
import json
print(json.dumps({"status": "error", \\
  "message": ascii("""é
""")}))
`;
  const analyzer = 'analyzer: { schedule: 10s, script: { type: custom, custom: { file: weigh.py } } }';
  const folder = folderWith({ 's.yaml': SCENARIO + analyzer });
  writeFileSync(join(folder, 'weigh.py'), `\ufeff${script.replaceAll('\n', '\r\n')}`, encoding);
  const { stdout } = await weighbridge('run', join(folder, 's.yaml'));
  expect(stdout).toContain("reported an error: '\\xe9\\n'");
});
