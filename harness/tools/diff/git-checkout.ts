import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readlinkSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { EnvironmentError, InputError, refusal, UsageError } from '../../../platform/problems.ts';
import { STOPPING } from '../../../platform/scratch.ts';
import { shown } from '../../../platform/wording.ts';
import { isFolder } from '../../input/files.ts';
import type { FileKey, Scenario } from '../../model/scenario.ts';

/** The keys that name recordings of traffic. Those are often too large for git, and are not what is under test. */
const SHAREABLE_KEYS: readonly PropertyKey[] = ['load', 'recordedMetrics'];
const OTHER_DEPENDENCY =
  'the base needs this version, which neither git nor the working tree has; run helm dependency build in a checkout of each, and then diff BEFORE AFTER';
const MAX_LINKS = 40;

const holds = (folder: string, path: string) => join(path, sep).startsWith(join(folder, sep));

/** With links followed, even to a place where there is nothing. */
function realPathOf(path: string, links = 0): string {
  if (existsSync(path)) return realpathSync(path);
  const place = join(realPathOf(dirname(resolve(path)), links), basename(path));
  try {
    return links < MAX_LINKS ? realPathOf(resolve(dirname(place), readlinkSync(place)), links + 1) : place;
  } catch {
    // It is no link.
    return place;
  }
}

/** A git hook sets these, and they would send every call to one repository. */
const environmentWith = (index?: string) => ({
  ...process.env,
  ...{ GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: index },
});

/** For quick questions. The answer is empty where git fails. */
function ask(cwd: string, ...args: string[]): { answer: string; complaint: string } {
  const { status, stdout, stderr, error } = spawnSync('git', args, { cwd, encoding: 'utf8', env: environmentWith() });
  if (error) throw new EnvironmentError(`--base needs git: ${error.message}`);
  return { answer: status === 0 ? stdout.trim() : '', complaint: stderr.trim() };
}

/** For work on an index of our own, which takes long in a large repository. */
function perform(cwd: string, gitDir: string, index: string, args: readonly string[]): Promise<string> {
  const line = [`--git-dir=${gitDir}`, '--work-tree=.', '-c', 'core.splitIndex=false', ...args];
  const options = { cwd, env: environmentWith(index), maxBuffer: Infinity, signal: STOPPING };
  return new Promise((resolve, reject) => {
    execFile('git', line, options, (error, stdout, stderr) =>
      error
        ? reject(new EnvironmentError(`git ${args[0]} failed: ${stderr.trim() || error.message}`))
        : resolve(stdout),
    );
  });
}

/** The repository that holds `path`. A submodule counts as a part of the repository that the user works in. */
function topOf(path: string): string {
  let folder = realPathOf(path);
  while (!isFolder(folder)) folder = dirname(folder);
  const { answer, complaint } = ask(folder, 'rev-parse', '--show-toplevel', '--show-superproject-working-tree');
  const [top, parent] = answer.split('\n').map((line) => line && realpathSync(line));
  if (!top) throw new UsageError(`--base needs ${path} to be in a git repository: ${complaint}`);
  return parent && !holds(top, realpathSync('.')) ? topOf(parent) : top;
}

/** A revision's files in a scratch folder, under their whole paths. The working tree and its index are left alone. */
export class GitCheckout {
  /** The commit that this clone lacks, by the submodule's folder in the working tree. */
  private readonly lacking = new Map<string, string>();

  private constructor(
    private readonly revision: string,
    private readonly top: string,
    private readonly scratch: string,
  ) {}

  /** `inside` is any path in the repository. */
  static async of(revision: string, inside: string, scratch: string): Promise<GitCheckout> {
    const top = topOf(inside);
    const commit = ask(top, 'rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`).answer;
    if (!commit)
      throw new UsageError(
        `--base: git knows no commit ${shown(revision)}; in CI, fetch it first, as with fetch-depth: 0`,
      );
    const checkout = new GitCheckout(revision, top, scratch);
    await checkout.extract(top, ask(top, 'rev-parse', '--absolute-git-dir').answer, commit);
    return checkout;
  }

  private async extract(folder: string, gitDir: string, commit: string): Promise<void> {
    const copy = join(this.scratch, folder);
    const cwd = isFolder(folder) ? folder : this.scratch;
    const git = (...args: string[]) => perform(cwd, gitDir, join(this.scratch, '.index'), args);
    await git('read-tree', '--no-recurse-submodules', '--no-sparse-checkout', commit);
    await git('checkout-index', '--all', `--prefix=${join(copy, sep)}`);

    const entries = await git('ls-files', '--stage', '-z');
    for (const [, pinned = '', path = ''] of entries.matchAll(/(?<=^|\0)160000 (\w+) 0\t([^\0]+)/g)) {
      // One that has since been moved or removed is still kept under the name that it had.
      const query = ['--file', '.gitmodules', '--name-only', '--fixed-value', '--get-regexp', '\\.path$', path];
      const name = ask(copy, 'config', ...query).answer.slice('submodule.'.length, -'.path'.length);
      const [found] = [join(folder, path, '.git'), join(gitDir, 'modules', name)].flatMap((place) => {
        const question = ['--work-tree=.', 'rev-parse', '--absolute-git-dir', '--verify', `${pinned}^{commit}`];
        return ask(copy, `--git-dir=${place}`, ...question).answer.split('\n')[0] || [];
      });
      if (found) await this.extract(join(folder, path), found, pinned);
      else this.lacking.set(join(folder, path), pinned);
    }
  }

  /** Links are followed only as far as the repository, since one inside it may have led elsewhere then. */
  pathOf(workingPath: string): string {
    const entered = (path: string): string | undefined => {
      const parent = dirname(path) === path ? undefined : entered(dirname(path));
      return parent ? join(parent, basename(path)) : holds(this.top, realPathOf(path)) ? realPathOf(path) : undefined;
    };
    const path = entered(resolve(workingPath));
    if (!path) throw new UsageError(`${workingPath} is outside the repository ${this.top}`);
    return join(this.scratch, path);
  }

  workingPathOf(path: string): string {
    return holds(this.scratch, path) ? relative(realpathSync('.'), this.todayOf(path)) : path;
  }

  /**
   * Called before the earlier side reads a file. Today's file would hide every change to it, so where the revision has
   * none, a trace or a published chart is shared, and anything else is refused.
   */
  readonly provide = ({ key: [key = ''], path, isPublished }: FileKey): void => {
    if (this.has(path)) return;
    const real = realPathOf(path);
    const today = this.todayOf(real);
    this.checkSubmodules(today);
    if (this.has(join(this.scratch, today)))
      throw refusal(path, 'is reached by an absolute path or link, which would hide a change; make that relative');
    if (isPublished && !existsSync(today)) throw refusal(path, OTHER_DEPENDENCY);
    if (!isPublished && !SHAREABLE_KEYS.includes(key)) throw refusal(path, this.whyAbsent(today));
    if (real === today || !existsSync(today)) return;
    mkdirSync(dirname(real), { recursive: true });
    symlinkSync(today, real);
  };

  /** The files of an earlier scenario that are today's. */
  sharedBy({ inputFiles }: Scenario): string[] {
    return inputFiles.filter((file) => !this.has(file)).map((file) => this.workingPathOf(file));
  }

  /** A file that the revision lacks is new, unless git could not have given it. */
  checkNew(file: string): void {
    const today = realPathOf(file);
    this.checkSubmodules(today);
    if (this.isIgnored(today)) throw refusal(file, this.whyAbsent(today));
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

  private has(path: string): boolean {
    return existsSync(path) && holds(this.scratch, realpathSync(path));
  }

  private todayOf(path: string): string {
    return holds(this.scratch, path) ? path.slice(this.scratch.length) : path;
  }

  private checkSubmodules(today: string): void {
    for (const [folder, commit] of this.lacking) {
      if (!holds(folder, today)) continue;
      const advice = 'fetch it, as with git submodule update --init --recursive, or in CI with fetch-depth: 0';
      throw refusal(relative('.', folder), `this clone lacks the submodule's commit ${commit.slice(0, 12)}; ${advice}`);
    }
  }

  private isIgnored(today: string): boolean {
    let folder = dirname(today);
    while (!isFolder(folder)) folder = dirname(folder);
    return holds(this.top, today) && ask(folder, 'check-ignore', '--', today).answer !== '';
  }

  private whyAbsent(today: string): string {
    const advice = 'commit it, or make both versions and run diff BEFORE AFTER';
    if (!holds(this.top, today)) return `the base has no such file, since it lies outside the repository; ${advice}`;
    return `the base has no such file${this.isIgnored(today) ? ', since git ignores it' : ''}; ${advice}`;
  }

  private nameOf(text: string): string {
    return text.replaceAll(join(this.scratch, this.top, sep), `${this.revision}:`).replaceAll(this.scratch, '');
  }
}
