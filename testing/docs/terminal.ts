import { execFileSync } from 'node:child_process';
import { Command } from 'commander';
// It bundles the HTML report in the working folder that it was loaded in, which must outlast a test.
import 'esbuild';
import { onTestFinished, vi } from 'vitest';
import { folderWith, weighbridge } from '../cli/command-line.ts';

/** Works in a new folder with these files until the test ends. */
export function enterFolderWith(files: Record<string, string>): void {
  const before = process.cwd();
  process.chdir(folderWith(files));
  onTestFinished(() => process.chdir(before));
}

export function shell(line: string): string {
  const env = { ...process.env, GITHUB_STEP_SUMMARY: 'step.md', GITHUB_RUN_NUMBER: '7' };
  return execFileSync('sh', ['-c', line], { env, encoding: 'utf8' });
}

/** The arguments of a `weighbridge` command, as the shell expands them. */
export const argumentsOf = (command: string) => shell(`printf '%s\\n' ${command}`).trim().split('\n').slice(1);

/** Puts arguments through the real command line, and stops short of executing them. */
export async function parseOnly(...args: string[]) {
  const action = vi.spyOn(Command.prototype, 'action').mockReturnThis();
  try {
    const outcome = await weighbridge(...args);
    return { ...outcome, command: action.mock.contexts.find((each) => each.name() === args[0]) as Command | undefined };
  } finally {
    action.mockRestore();
  }
}
