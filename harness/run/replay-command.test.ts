import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { replayCommand } from './replay-command.ts';

const DEFAULTS = { seed: 7, policy: 'analyzer', env: 'sim' };

test('says the seed, and only the other flags that matter', () => {
  expect(replayCommand('a.yaml', DEFAULTS)).toBe('weighbridge run a.yaml --seed 7');
  expect(replayCommand('-a.yaml', { seed: 1, policy: 'round-robin', env: 'kind', set: ['a=1'], var: ['b=x y'] })).toBe(
    "weighbridge run ./-a.yaml --seed 1 --policy round-robin --env kind --set a=1 --var 'b=x y'",
  );
});

test.each(['two words', "it's", '$HOME', '`pwd`', 'load[0].rate=*', '~', 'a\\n"b', "tab\t'\\\n\x1b\u202eé"])(
  'a shell reads %j back as it was',
  (file) => {
    const command = replayCommand(file, DEFAULTS);
    expect(command).not.toMatch(/\p{Cc}/u);
    const script = `weighbridge() { printf %s "$2"; }; ${command}`;
    expect(execFileSync('bash', ['-c', script], { encoding: 'utf8' })).toBe(file);
  },
);

test("carries kind's flags", () => {
  const flags = { seed: 1, policy: 'analyzer', env: 'kind', keep: true, analyzerManifests: 'f 5.yaml', parallel: 1 };
  expect(replayCommand('a.yaml', flags)).toBe(
    "weighbridge run a.yaml --seed 1 --env kind --keep --analyzer-manifests 'f 5.yaml' --parallel 1",
  );
});
