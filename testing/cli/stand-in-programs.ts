import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { folderWith, weighbridge } from './command-line.ts';

export const USER_KUBECONFIG = "# the user's own\n";

/**
 * A machine whose only programs are these stand-ins. Each is given as the arms of a shell `case` over its
 * arguments. It records every call, and succeeds in silence where no arm matches.
 */
export function machineWith(
  programs: { docker?: string; podman?: string; kind?: string },
  variables: NodeJS.ProcessEnv = {},
) {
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
    /** In this process, which until the test ends has the machine's variables and no others. */
    run(...args: string[]) {
      const own = { ...env, ...variables };
      for (const name of Object.keys({ ...process.env, ...own })) vi.stubEnv(name, own[name]);
      const ended = weighbridge(...args);
      // After a time-out, the command must not go on to find the real programs.
      onTestFinished(async () => void (await ended));
      return ended;
    },
    /** In a process of its own, for a test that sends signals. */
    start(...args: string[]) {
      const command = [packagePath('dist/weighbridge.js'), ...args];
      const child = spawn(process.execPath, command, { env: { ...env, ...variables } });
      const ending = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
      return { child, ended: ending.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
    },
  };
}
