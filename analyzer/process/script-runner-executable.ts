import { readdirSync, readFileSync } from 'node:fs';
import { messageOf } from '../../platform/problems.ts';
import { runPython } from '../script/python.ts';
import { checkScriptServer, serveScripts } from './script-socket.ts';

/** Whether a process has outlived its parent, and so fallen to the container's first one, which started us too. */
function hasLeftovers(): boolean {
  return readdirSync('/proc').some(
    (name) => /^\d+$/.test(name) && Number(name) !== process.pid && parentOf(name) === 1,
  );
}

function parentOf(processId: string): number | undefined {
  try {
    return Number(/^PPid:\s*(\d+)$/m.exec(readFileSync(`/proc/${processId}/status`, 'utf8'))?.[1]);
  } catch {
    // It has ended since the listing.
    return undefined;
  }
}

const MODES: Record<string, (socketPath: string) => Promise<unknown>> = {
  serve: (socketPath) => serveScripts(socketPath, runPython, () => false),
  // The container's shell then kills the leftovers and starts another runner.
  'serve-in-container': (socketPath) => serveScripts(socketPath, runPython, hasLeftovers),
  check: checkScriptServer,
};

const [mode = '', socketPath] = process.argv.slice(2);
if (!Object.hasOwn(MODES, mode) || !socketPath) {
  console.error(`usage: script-runner.js ${Object.keys(MODES).join('|')} SOCKET`);
  process.exit(2);
}

// Otherwise a script could open Node's debugger on the pod's network.
process.on('SIGUSR1', () => {});

try {
  await MODES[mode]?.(socketPath);
} catch (error) {
  console.error(messageOf(error));
  process.exit(3);
}
