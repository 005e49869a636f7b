import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { weighbridge } from './command-line.ts';

export const fixture = (name: string) => packagePath(`harness/tools/explore/fixtures/${name}`);
export const textOf = (name: string) => readFileSync(fixture(name), 'utf8');

/** The violation that `explore` must find with these arguments. */
export async function found(...args: string[]) {
  const { code, stdout, stderr } = await weighbridge('explore', ...args, '--json');
  expect(code, stderr).toBe(1);
  return JSON.parse(stdout).violation;
}
