import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { EnvironmentError, InputError, UsageError } from '../../../platform/problems.ts';
import { shown } from '../../../platform/wording.ts';
import { statusOf } from '../../input/files.ts';
import type { Scenario } from '../../model/scenario.ts';

/** With links followed, as far as the path exists. */
const realPathOf = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(resolve(path))), basename(path));

function git(folder: string, args: readonly string[], env: NodeJS.ProcessEnv = {}) {
  const { status, stdout, stderr, error } = spawnSync('git', args, {
    cwd: folder,
    encoding: 'utf8',
    env: { ...process.env, ...env },
  });
  if (error) throw new EnvironmentError(`--base needs git: ${error.message}`);
  return { isDone: status === 0, output: stdout.trim(), complaint: stderr.trim() };
}

/** A revision's files in a scratch folder, under their whole paths. The working tree and its index are left alone. */
export class GitCheckout {
  private readonly top: string;
  private readonly scratch: string;

  /** `inside` is any path in the repository. */
  constructor(
    private readonly revision: string,
    inside: string,
  ) {
    let folder = realPathOf(inside);
    while (!statusOf(folder)?.isDirectory()) folder = dirname(folder);
    const top = git(folder, ['rev-parse', '--show-toplevel']);
    if (!top.isDone) throw new UsageError(`--base needs ${inside} to be in a git repository: ${top.complaint}`);
    this.top = realpathSync(top.output);
    const commit = git(this.top, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`]);
    if (!commit.isDone)
      throw new UsageError(
        `--base: git knows no commit ${shown(revision)}; in CI, fetch it first, as with fetch-depth: 0`,
      );

    this.scratch = realpathSync(mkdtempSync(join(tmpdir(), 'weighbridge-base-')));
    const ownIndex = { GIT_INDEX_FILE: join(this.scratch, '.index') };
    for (const args of [
      ['read-tree', commit.output],
      ['checkout-index', '--all', `--prefix=${this.pathOf(this.top)}${sep}`],
    ]) {
      const { isDone, complaint } = git(this.top, args, ownIndex);
      if (isDone) continue;
      this.remove();
      throw new EnvironmentError(`git ${args[0]} failed: ${complaint}`);
    }
  }

  pathOf(workingPath: string): string {
    const path = realPathOf(workingPath);
    if (!this.holds(path)) throw new UsageError(`${workingPath} is outside the repository ${this.top}`);
    return join(this.scratch, path);
  }

  workingPathOf(path: string): string {
    return relative(realpathSync('.'), path.slice(this.scratch.length));
  }

  /** Git has no earlier version of a file that it ignores or that lies elsewhere, such as a large trace. */
  borrowUntracked(files: readonly string[]): void {
    for (const file of new Set(files.map((path) => join(realPathOf(dirname(path)), basename(path))))) {
      const link = join(this.scratch, file);
      if (existsSync(link) || (this.holds(file) && !git(this.top, ['check-ignore', '--quiet', '--', file]).isDone))
        continue;
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(file, link);
    }
  }

  /** An absolute path would lead back to the working tree, and hide a change. */
  checkSelfContained({ file, inputFiles }: Scenario): void {
    const stray = inputFiles.find((input) => !resolve(input).startsWith(this.scratch) && this.holds(realPathOf(input)));
    if (stray === undefined) return;
    throw new InputError([
      { file: this.nameOf(file), message: `names ${stray} by an absolute path, so its earlier version cannot be read` },
    ]);
  }

  /** Problems are reported under git's name for a file, not the scratch folder's. */
  reading<Result>(read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(
        error.problems.map((problem) => ({
          ...problem,
          file: this.nameOf(problem.file),
          message: this.nameOf(problem.message),
        })),
      );
    }
  }

  remove(): void {
    rmSync(this.scratch, { recursive: true, force: true });
  }

  private nameOf(text: string): string {
    return text.replaceAll(join(this.scratch, this.top) + sep, `${this.revision}:`).replaceAll(this.scratch, '');
  }

  private holds(path: string): boolean {
    return (path + sep).startsWith(this.top + sep);
  }
}
