import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { fixture } from '../../../testing/cli/explore.ts';
import { expectSameAsUnsharded, shardsOf } from '../../../testing/cli/shards.ts';

const PASSING = readFileSync(packagePath('harness/cli/commands/fixtures/passing.yaml'), 'utf8');
const FAILING = PASSING.replace('min: 30', 'min: 90');

describe('the shards of run', () => {
  const scenarios = () => folderWith({ 'a.yaml': PASSING, 'b.yaml': FAILING, 'c.yaml': PASSING });

  test.each([
    [[], 2, []],
    [[], 5, ['--verbose']],
    [['--seeds', '2'], 2, ['--json']],
  ])('with %j in %i parts and %j give the same bytes and files', async (options, count, flags) => {
    const whole = await expectSameAsUnsharded(['run', scenarios(), ...options], count, flags);
    expect(whole.code).toBe(1);
    expect(Object.keys(whole.files).length).toBeGreaterThan(6);
  });

  test('give exit 2 when every scenario was skipped', async () => {
    const folder = folderWith({ 'a.yaml': `${PASSING}environments: [kind]\n` });
    expect(await expectSameAsUnsharded(['run', folder], 2)).toMatchObject({ code: 2 });
  });

  test('may have run in different folders, which need no longer exist', async () => {
    const places = [scenarios(), scenarios()];
    const [first] = await shardsOf(['run', places[0]], 2);
    const [, second] = await shardsOf(['run', places[1]], 2);
    for (const place of places) rmSync(place, { recursive: true });
    expect((await weighbridge('merge', first, second)).stdout).toContain('2 passed, 1 failed');
  });
});

describe('the shards of explore', () => {
  test('give the lowest run that fails, when several do', async () => {
    const args = ['explore', fixture('failing-hair-trigger.yaml'), '--runs', '9', '--workers', '1'];
    expect((await weighbridge(...args, '--shard', '2/4')).stdout).toContain('FAIL run 2');
    const [first, second] = await shardsOf(args, 2);
    expect((await weighbridge('merge', second, first)).stdout).toBe((await weighbridge(...args)).stdout);
  });

  test('try each run once, and pass together', async () => {
    const args = ['explore', '--runs', '2', '--workers', '1'];
    expect((await expectSameAsUnsharded(args, 3)).stdout).toContain('held in 2 runs');
    expect((await weighbridge(...args, '--shard', '2/3')).stdout).toContain('held in 1 run ');
    expect((await weighbridge(...args, '--shard', '3/3')).stdout).toContain('held in 0 runs');
  });
});

describe('merge refuses', () => {
  const MANIFEST = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: settings }\n';
  const inputs = () => folderWith({ 'a.yaml': `${PASSING}manifests: [map.yaml]\n`, 'map.yaml': MANIFEST });

  async function expectRefusal(folders, message) {
    const out = folderWith();
    const refusal = { code: 2, stdout: '', stderr: expect.stringContaining(message) };
    expect(await weighbridge('merge', ...folders, '--out', out)).toEqual(refusal);
    expect(readdirSync(out)).toEqual([]);
  }

  test('missing and repeated shards, and folders that are none', async () => {
    const [a, b, c] = await shardsOf(['run', inputs()], 3);
    const copy = folderWith();
    cpSync(b, copy, { recursive: true });
    await expectRefusal([b], 'shards 1/3 and 3/3 are missing');
    await expectRefusal([a, b, c, copy], `${copy}: shard 2/3 is repeated: ${b} holds it too`);
    await expectRefusal([a, b, folderWith()], 'holds no shard.json');
    await expectRefusal([a, b, join(c, 'absent')], 'absent: no such folder');
  });

  test('shards of another count, command, option or input', async () => {
    const folder = inputs();
    const [first] = await shardsOf(['run', folder], 2);
    const second = async (args, count = 2) => [first, (await shardsOf(args, count))[1]];
    await expectRefusal(await second(['run', folder], 3), 'shard 2/3 does not go with 1/2');
    await expectRefusal(await second(['explore', '--runs', '1', '--workers', '1']), 'is of explore');
    await expectRefusal(await second(['run', folder, '--seed', '9']), `with --seed 9, and ${first} with no --seed`);
    appendFileSync(join(folder, 'map.yaml'), 'data: { a: b }\n');
    await expectRefusal(await second(['run', folder]), 'map.yaml differs');
  });

  test.each([
    ['shard.json', (text) => text.replace(/"build": "\w+"/, '"build": "other"'), '(build other)'],
    ['shard.json', (text) => text.replace('"version": 1', '"version": 2'), 'reads only version 1, not 2'],
    ['shard.json', (text) => text.replace('"passing.run', '"../passing.run'), 'content.scenarios.0.0.name'],
    ['shard.json', (text) => text.slice(0, 50), 'is not JSON'],
    ['shard.json', () => '[]', 'is not as a shard writes it'],
    ['passing.run.json', (text) => text.slice(0, -9), 'passing.run.json: has changed'],
  ])('a damaged %s (%#)', async (name, damage, message) => {
    const shards = await shardsOf(['run', inputs()], 2);
    const file = join(shards[0], name);
    writeFileSync(file, damage(readFileSync(file, 'utf8')));
    await expectRefusal(shards, message);
  });
});
