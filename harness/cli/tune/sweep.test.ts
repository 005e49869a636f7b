import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { filesIn, shardsOf } from '../../../testing/cli/shards.ts';
import { linesIn, logIn, reusedIn, SCENARIO, SOURCE, tuneOf, wholeSweep } from '../../../testing/tune/small-sweep.ts';

describe('saved runs', () => {
  const MANIFEST = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: settings }\n';
  const FILES = { 'a.yaml': `${SOURCE}manifests: [map.yaml]\n`, 'map.yaml': MANIFEST };

  test('are reused wherever the same files lie, and for nothing else', async () => {
    const out = folderWith();
    const reused = async (files, ...flags) => {
      const args = [
        'tune',
        join(folderWith(files), 'a.yaml'),
        '--seeds',
        '2',
        '--schedules',
        '10s',
        '--presets',
        'off',
      ];
      const { stderr } = await weighbridge(...args, '--workers', '1', '--shard', '1/2', '--out', out, ...flags);
      expect(stderr).toContain('has done its part');
      return reusedIn(stderr);
    };
    expect(await reused(FILES)).toBe(0);
    expect(await reused(FILES)).toBe(1);
    expect(await reused({ ...FILES, 'map.yaml': `${MANIFEST}data: { a: b }\n` })).toBe(0);
    for (const flags of ['--ttft 19s', '--itl 2s', '--set load.0.rate=11', '--var a=b', '--seed 7']) {
      expect(await reused(FILES, ...flags.split(' ')), flags).toBe(0);
    }
    writeFileSync(logIn(out), readFileSync(logIn(out), 'utf8').replace('"good":', '"good":1'));
    expect(await reused(FILES)).toBe(0);
  });
});

describe('shards', () => {
  let whole: Awaited<ReturnType<typeof wholeSweep>>;
  beforeAll(async () => {
    whole = await wholeSweep();
  });

  test('run the sweep, and merge runs the rest and writes the same files', async () => {
    const shards = await shardsOf(tuneOf(SCENARIO), 3);
    expect(shards.map((shard) => linesIn(shard).length)).toEqual([2, 1, 1]);
    const out = folderWith();
    const merged = await weighbridge('merge', ...shards, '--json', '--workers', '1', '--out', out);
    expect(merged).toMatchObject({ code: whole.code, stdout: whole.stdout });
    expect(merged.stderr).toContain('The shards left the stage "confirmation", so it runs here');
    expect(filesIn(out)).toEqual(whole.files);
  });

  test('run stage after stage, until merge has nothing left to run', async () => {
    const rounds = [await shardsOf(tuneOf(SCENARIO), 2)];
    for (const stage of ['other assumptions', 'confirmation']) {
      const gathered = rounds.at(-1).map((shard) => readFileSync(logIn(shard), 'utf8'));
      rounds.push(await shardsOf(tuneOf(SCENARIO), 2, { 'tune-runs.jsonl': gathered.join('') }));
      expect(JSON.parse(filesIn(rounds.at(-1)[0])['shard.json']).content.stage).toBe(stage);
    }
    const { stdout, stderr } = await weighbridge('merge', ...rounds[2], '--json');
    expect(stdout).toBe(whole.stdout);
    expect(reusedIn(stderr)).toBe(whole.lines.length);
    expect(await weighbridge('merge', rounds[0][0], rounds[2][1])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ran the stage "confirmation"'),
    });
  });

  test('need --out, and are merged only beside the scenario that they read', async () => {
    const refusal = (message) => ({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
    const scenario = join(folderWith({ 'a.yaml': SOURCE }), 'a.yaml');
    expect(await weighbridge(...tuneOf(scenario), '--shard', '1/2')).toEqual(refusal('needs --out'));
    const shards = await shardsOf(tuneOf(scenario), 1);
    const record = readFileSync(join(shards[0], 'shard.json'), 'utf8');
    const edited = folderWith({ ...filesIn(shards[0]), 'shard.json': record.replace(/"seeds": \d+/, '"seeds": 9') });
    expect(await weighbridge('merge', edited)).toEqual(refusal('the options in its record have changed'));
    appendFileSync(scenario, 'warmup: 10s\n');
    expect(await weighbridge('merge', ...shards)).toEqual(refusal('a.yaml differs'));
    rmSync(scenario);
    expect(await weighbridge('merge', ...shards)).toEqual(refusal("merge needs tune's scenarios"));
  });
});
