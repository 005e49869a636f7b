import { EventEmitter, once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { main } from '../main.ts';

const scenario = (more = '') => `
version: 1
duration: 5s
backends: [{ name: llama, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100 }]
${more}`;
const route = (name) => `
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: ${name} }
spec: { rules: [{ backendRefs: [{ name: llama, port: 8000 }] }] }`;
const trace = (tokens) => `TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.68,${tokens},4\n`;

/** Each step waits for the command to say that it is watching, so nothing here depends on how long a run takes. */
function watching(folder, ...args) {
  const rounds = new EventEmitter();
  let printed = '';
  const write = (text) => {
    printed += text;
    if (text.includes('Watching for changes')) rounds.emit('end');
  };
  const exitCode = main(['run', folder, '--watch', ...args], { stdout: { write }, stderr: { write } });
  const round = async () => {
    await once(rounds, 'end');
    const text = printed;
    printed = '';
    return { text, ran: [...text.matchAll(/^(?:PASS|FAIL) +(\S+)/gm)].map(([, name]) => name) };
  };
  const save = (name, text) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.tmp`, text);
    renameSync(`${path}.tmp`, path);
    return round();
  };
  const interrupt = () => {
    process.emit('SIGINT', 'SIGINT');
    return exitCode;
  };
  return { round, save, interrupt };
}

test('runs again only what a change affects, until Ctrl-C', async () => {
  const listeners = process.listenerCount('SIGINT');
  const { round, save, interrupt } = watching(
    folderWith({
      'a.yaml': scenario('manifests: [route.yaml]'),
      'b.yaml': scenario('load: [{ pod: llama-0, trace: trace.csv }]'),
      'route.yaml': route('chat'),
      'trace.csv': trace(10),
    }),
  );
  expect((await round()).ran).toEqual(['a', 'b']);
  expect((await save('route.yaml', route('talk'))).ran).toEqual(['a']);
  expect((await save('trace.csv', trace(20))).ran).toEqual(['b']);
  expect((await save('new/c.yaml', scenario())).ran).toEqual(['c']);
  expect((await save('unused.yaml', route('idle'))).text).toContain('No scenario is affected');
  expect(await interrupt()).toBe(130);
  expect(process.listenerCount('SIGINT')).toBe(listeners);
});

test('shows errors, and runs what they held back once they are fixed', async () => {
  const folder = folderWith({ 'a.yaml': scenario('load: [{ pod: llama-0, trace: late.csv }]'), 'b.yaml': scenario() });
  const { round, save, interrupt } = watching(folder);
  expect(await round()).toEqual({ ran: [], text: expect.stringContaining('late.csv: no such file') });
  expect((await save('late.csv', trace(10))).ran).toEqual(['a', 'b']);
  expect((await save('a.yaml', 'version: [')).text).toMatch(/a\.yaml:1:/);
  expect((await save('b.yaml', scenario('seed: 2'))).ran).toEqual([]);
  rmSync(join(folder, 'a.yaml'));
  expect((await round()).ran).toEqual(['b']);
  await interrupt();
});

test('with --out, keeps every scenario in the result', async () => {
  const folder = folderWith({ 'a.yaml': scenario(), 'b.yaml': scenario() });
  const { round, save, interrupt } = watching(folder, '--out', join(folder, 'out'));
  await round();
  await save('b.yaml', scenario('seed: 2'));
  await interrupt();
  const { scenarios } = JSON.parse(readFileSync(join(folder, 'out/result.json'), 'utf8'));
  expect(scenarios.map(({ seed }) => seed)).toEqual([1, 2]);
});

test.each(['--json', '--shard=1/2', '--context=test', '--env=kind'])('refuses %s', async (flag) => {
  expect(await weighbridge('run', 'a.yaml', '--watch', flag)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(new RegExp(`--watch.*${flag.split('=')[0]}`)),
  });
});

test('refuses to watch nothing', async () => {
  expect(await weighbridge('run', '--watch')).toMatchObject({ code: 2, stderr: expect.stringContaining('nothing') });
});
