import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { folderWith, weighbridge } from './command-line.ts';

/** Runs every shard of a command line, each in a new folder that starts with these files. */
export async function shardsOf(args: readonly string[], count: number, files: Record<string, string> = {}) {
  const folders = Array.from({ length: count }, () => folderWith(files));
  for (const [index, folder] of folders.entries()) {
    await weighbridge(...args, '--shard', `${index + 1}/${count}`, '--out', folder);
  }
  return folders;
}

export function filesIn(folder: string): Record<string, string> {
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
}

/** Both write to the same place in turn, since a result may name its folder. */
export async function expectSameAsUnsharded(args, count, flags = []) {
  const out = folderWith();
  const outcome = async (...command) => {
    rmSync(out, { recursive: true });
    const { code, stdout } = await weighbridge(...command, ...flags, '--out', out);
    return { code, stdout, files: filesIn(out) };
  };
  const whole = await outcome(...args);
  expect(await outcome('merge', ...(await shardsOf(args, count)).reverse())).toEqual(whole);
  return whole;
}
