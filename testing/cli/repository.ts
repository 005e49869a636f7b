import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { folderWith } from './command-line.ts';

type Files = Record<string, string | { to: string }>;

const SETTINGS = ['user.name=a', 'user.email=a@example.com', 'protocol.file.allow=always'].flatMap((it) => ['-c', it]);

/** A repository with these files committed. `{ to }` makes a link. */
export function repository(files: Files) {
  const top = join(realpathSync(folderWith()), 'project');
  const at = (name: string) => join(top, name);
  const git = (...args: string[]) =>
    execFileSync('git', [...SETTINGS, ...args], { cwd: top, encoding: 'utf8', stdio: 'pipe' });
  const write = (more: Files) => {
    for (const [name, content] of Object.entries(more)) {
      mkdirSync(dirname(at(name)), { recursive: true });
      rmSync(at(name), { force: true });
      if (typeof content === 'string') writeFileSync(at(name), content.replaceAll('$TOP', top));
      else symlinkSync(content.to.replace('$TOP', top), at(name));
    }
  };
  const commit = (more: Files = {}) => {
    write(more);
    git('add', '--all');
    git('commit', '--message', 'a');
  };
  write(files);
  git('init');
  commit();
  return { top, at, git, write, commit };
}
