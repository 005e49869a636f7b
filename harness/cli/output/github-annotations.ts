import { existsSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Command } from 'commander';
import { describeProblem, type Problem } from '../../../platform/problems.ts';
import { githubAnnotations } from '../../../reports/ci/github.ts';
import type { Suite, TestCase } from '../../../reports/ci/suite.ts';
import type { Output } from '../../../reports/text/progress.ts';

export interface GithubFlags {
  readonly githubAnnotations?: boolean;
}

export function addGithubFlags(program: Command): Command {
  return program
    .option('--github-annotations', 'mark failing lines for GitHub (default: when GITHUB_ACTIONS is true)')
    .option('--no-github-annotations', 'never mark lines for GitHub');
}

/** `output` is where the report for people goes, so that JSON stays alone. GitHub reads both streams. */
export function annotate(output: Output, flags: GithubFlags, suites: readonly Suite[]): void {
  const isWanted = flags.githubAnnotations ?? process.env.GITHUB_ACTIONS === 'true';
  if (isWanted) output.write(githubAnnotations(suites, pathInRepository));
}

export function problemSuite(problems: readonly Problem[]): Suite {
  const distinct = new Map(problems.map((problem) => [describeProblem(problem), problem]));
  const cases = [...distinct].map(([message, { file, line }]): TestCase => {
    return { name: 'bad input', status: 'error', file, line, message, details: [] };
  });
  return { name: 'Weighbridge', properties: {}, cases };
}

/** A step may run in any folder. Standard input, and a file from elsewhere, have no line that GitHub could mark. */
function pathInRepository(file: string): string | undefined {
  const path = relative(process.env.GITHUB_WORKSPACE || '.', resolve(file));
  const parts = path.split(sep);
  return existsSync(file) && !isAbsolute(path) && parts[0] !== '..' ? parts.join('/') : undefined;
}
