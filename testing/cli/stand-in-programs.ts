import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { packagePath } from '../../platform/installation.ts';
import { folderWith } from './command-line.ts';

export const USER_KUBECONFIG = "# the user's own\n";

/**
 * A machine whose only programs are these stand-ins. Each is given as the arms of a shell `case` over its
 * arguments. It records every call, and succeeds in silence where no arm matches.
 */
export function machineWith(programs: { docker?: string; kind?: string }, variables: NodeJS.ProcessEnv = {}) {
  const scripts = Object.entries(programs).map(([name, arms]) => [
    `bin/${name}`,
    `#!/bin/sh\nPATH=/usr/bin:/bin\necho "KUBECONFIG=$KUBECONFIG ${name} $*" >>"$HOME/calls"\ncase "$*" in\n${arms}\nesac\n`,
  ]);
  const files = { calls: '', '.kube/config': USER_KUBECONFIG, 'tmp/.keep': '' };
  const home = folderWith({ ...files, ...Object.fromEntries(scripts) });
  for (const name of Object.keys(programs)) chmodSync(join(home, 'bin', name), 0o755);
  const env = { HOME: home, PATH: `${home}/bin`, TMPDIR: `${home}/tmp`, KUBECONFIG: `${home}/.kube/config` };
  return {
    home,
    calls: () => readFileSync(join(home, 'calls'), 'utf8').split('\n').filter(Boolean),
    start(...args: string[]) {
      const command = [packagePath('dist/weighbridge.js'), ...args];
      const child = spawn(process.execPath, command, { env: { ...env, ...variables } });
      const ending = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
      return { child, ended: ending.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
    },
  };
}
