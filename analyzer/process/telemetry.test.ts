import { expect, test } from 'vitest';
import { secretsOfSpec } from '../spec.ts';
import { jsonLog } from './telemetry.ts';

function logged(entry, dataSources = []) {
  let text = '';
  const write = (line) => (text += line);
  jsonLog(
    write,
    () => 1000,
    () => secretsOfSpec({ dataSources }),
  )(entry);
  expect(text).toMatch(/^[^\n]+\n$/);
  return JSON.parse(text);
}

const warning = (message) => ({ type: 'warning', atMs: 5, analyzer: 'default/main', code: 'Failed', message });

test.each([
  ['info', { type: 'decision', atMs: 5, analyzer: 'default/main', route: { name: 'chat' }, weights: [{ weight: 1 }] }],
  ['warn', warning('two\nlines')],
  ['error', { type: 'process', level: 'error', code: 'WatchFailed', message: 'gone' }],
])('an entry of level %s keeps its own fields at the top', (level, entry) => {
  expect(logged(entry)).toEqual({ time: '1970-01-01T00:00:01.000Z', level, ...entry });
});

test.each([
  ['denied: hunter2', [{ password: 'hunter2' }], 'denied: [redacted]'],
  ['{"password":"a\\"b"}', [{ auth: { password: 'a"b' } }], '{"password":"[redacted]"}'],
  ['p@ss or p%40ss', [{ endpoint: 'http://u:p%40ss@127.0.0.1' }], '[redacted] or [redacted]'],
  ['100%', [{ endpoint: 'http://u:100%@127.0.0.1' }], '[redacted]'],
  ['secret-2', [{ password: 'secret' }, { password: 'secret-2' }], '[redacted]'],
  ['GET https://u:un@known@127.0.0.1/a failed', [], 'GET https://[redacted]@127.0.0.1/a failed'],
  ['nothing to hide', [{ password: '' }, { password: 7 }, null, { password: '\ud800' }], 'nothing to hide'],
])('hides the passwords in %s', (message, dataSources, expected) => {
  expect(logged(warning(message), dataSources).message).toBe(expected);
});

test("hides the passwords in a script's calls", () => {
  const call = (text) => ({ action: 'run', message: text, stderr: text, failure: text });
  const entry = logged({ type: 'decision', scriptCalls: [call('hunter2')] }, [{ password: 'hunter2' }]);
  expect(entry.scriptCalls).toEqual([call('[redacted]')]);
});
