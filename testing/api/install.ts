import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };
import { packagePath } from '../../platform/installation.ts';

/** A user's shell has none of what `npm run` and vitest add, least of all our own tools on its path. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_(registry|cache))|VITEST|GIT_|NODE_PATH)/.test(name),
    ),
  ),
  PATH: process.env.PATH?.replace(/[^:]*node_modules\/\.bin:/g, ''),
  NO_COLOR: '1',
  // As a variable, it also reaches the install that npm starts inside a git dependency.
  npm_config_prefer_offline: 'true',
};

export function runIn(cwd: string, program: string, ...args: string[]) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(program, args, { cwd, env, maxBuffer: Number.POSITIVE_INFINITY }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

/** Throws with all that the program said, unless it succeeds. */
export async function outputIn(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runIn(cwd, program, ...args);
  if (code !== 0) throw new Error(`${[program, ...args].join(' ')} ended with ${code}\n${stdout}${stderr}`);
  return stdout;
}

/** A repository of the checkout as it stands. Packing in place would rebuild dist under other tests. */
export async function snapshotIn(parent: string): Promise<string> {
  const folder = join(parent, 'snapshot');
  const listing = await outputIn(
    packagePath('.'),
    'git',
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  );
  for (const path of listing.split('\0')) {
    if (path && existsSync(packagePath(path))) cpSync(packagePath(path), join(folder, path));
  }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
  for (const args of [['init'], ['add', '--all'], ['commit', '--no-gpg-sign', '--message', 'Snapshot']]) {
    await outputIn(folder, 'git', ...author, ...args);
  }
  return folder;
}

export const gitUrlOf = (snapshot: string) => `git+${pathToFileURL(snapshot)}`;

export async function tarballOf(snapshot: string): Promise<string> {
  symlinkSync(packagePath('node_modules'), join(snapshot, 'node_modules'));
  await outputIn(snapshot, 'npm', 'pack');
  return join(snapshot, `${manifest.name}-${manifest.version}.tgz`);
}

/** With these, an install needs no network. */
export async function dependencyTarballsIn(folder: string): Promise<string[]> {
  const tarballs = Object.keys(manifest.dependencies).map(async (name) => {
    const tarball = join(folder, `${name}.tgz`);
    // npm pack would run the library's own build.
    await outputIn(packagePath('node_modules'), 'tar', '-czf', tarball, name);
    return tarball;
  });
  return Promise.all(tarballs);
}

/** A user's project, with a space in its path. */
export async function projectIn(folder: string, ...installArgs: string[]): Promise<string> {
  const project = mkdtempSync(join(folder, 'my project '));
  cpSync(packagePath('harness/api/fixtures/project'), project, { recursive: true });
  writeFileSync(join(project, 'package.json'), '{ "private": true, "type": "module" }');
  await install(project, ...installArgs);
  return project;
}

export const install = (project: string, ...args: string[]) =>
  outputIn(project, 'npm', 'install', '--no-audit', '--no-fund', ...args);
