import { messageOf } from '../../platform/problems.ts';
import { runPython } from '../script/python.ts';
import { hasLeftovers } from './leftovers.ts';
import { checkScriptServer } from './script-client.ts';
import { serveScripts } from './script-server.ts';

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
