import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { textOf } from '../../../testing/cli/explore.ts';
import { expectSameAsUnsharded } from '../../../testing/cli/shards.ts';

describe('the shards of explore', () => {
  test("give a later shard's failure, in a case that names the user's script", async () => {
    const script = `import json, sys
pool, = json.load(sys.stdin)["pool_member_ips"].values()
assert len(pool["member_ips"]) < 5
json.dump({"status": "success", "weights": dict.fromkeys(pool["member_ips"], 1)}, sys.stdout)
`;
    const scenario = textOf('failing-remainder.yaml');
    const folder = relative('.', folderWith({ 'a.yaml': scenario, 'failing-remainder.py': script }));
    const args = ['explore', join(folder, 'a.yaml'), '--runs', '2', '--workers', '1'];
    const { violation } = JSON.parse((await expectSameAsUnsharded(args, 2, ['--json'])).stdout);
    expect(violation).toMatchObject({ run: 2, pods: 5, scenario: expect.stringContaining('file: ../weighbridge-') });
  });
});
