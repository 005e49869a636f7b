import { execFile, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex, Writable } from 'node:stream';
import { promisify } from 'node:util';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { MAX_TIMER_MS } from '../../platform/real-clock.ts';
import { inScratch } from '../../platform/scratch.ts';
import {
  MAX_OUTPUT_BYTES,
  runnerLost,
  type ScriptEnding,
  type ScriptJob,
  type ScriptRunner,
} from '../ports/script-runner.ts';
import { LAUNCHER } from './launcher.ts';

const LOOKUP_TIMEOUT_MS = 30_000;
const MAX_IDLE_LAUNCHERS = 16;
/** For a launcher to report a script that was killed. The script may have suspended it. */
const REPORT_GRACE_MS = 5000;
/** For the launcher to say where a script hangs. It cannot while native code holds Python's lock. */
const TRACEBACK_GRACE_MS = 500;

let found: { readonly path: string | undefined; readonly interpreter: Promise<string> } | undefined;

/**
 * The interpreter behind `python3`, or an EnvironmentError. Asked once, because a version manager's shim is slow and
 * needs the environment.
 */
export function findPython(): Promise<string> {
  const path = process.env.PATH;
  if (!found || found.path !== path) found = { path, interpreter: askPython() };
  return found.interpreter;
}

async function askPython(): Promise<string> {
  try {
    const question = ['-I', '-c', 'import sys; print(sys.executable)'];
    const { stdout } = await promisify(execFile)('python3', question, { timeout: LOOKUP_TIMEOUT_MS });
    if (!isAbsolute(stdout.trim())) throw new Error('it did not say where its interpreter is');
    return stdout.trim();
  } catch (error) {
    found = undefined;
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const cause = isMissing ? 'there is none on PATH' : `the one on PATH does not work: ${messageOf(error).trim()}`;
    throw new EnvironmentError(`a custom script needs python3, and ${cause}`);
  }
}

/** Runs each call with the real `python3`, in a folder and a process group of its own. Neither outlasts the call. */
export function startPython({ isWarm = true } = {}): { run: ScriptRunner; close(): Promise<void> } {
  let isClosed = false;
  const launchers = new Set<Launcher>();
  // A launcher serves one script, so nothing that another has imported or been sent is in its memory.
  const idle: { script: string; launcher: Launcher }[] = [];

  async function runIn(folder: string, interpreter: string, job: ScriptJob): Promise<ScriptEnding> {
    const script = `${job.fileName} ${job.nowMs === undefined} ${job.source}`;
    const start = (mode: Mode) => {
      if (isClosed) throw new Error('the run has ended');
      const launcher = startLauncher(interpreter, folder, mode);
      launchers.add(launcher);
      void launcher.ended.then(() => launchers.delete(launcher));
      return launcher;
    };
    const index = idle.findIndex((entry) => entry.script === script);
    let launcher = (index >= 0 && idle.splice(index, 1)[0]?.launcher) || start(isWarm ? 'warm' : 'cold');
    let ending = await call(launcher, folder, job);
    if (!ending) {
      launcher = start('cold');
      ending = await call(launcher, folder, job);
    }
    if (!ending) throw new EnvironmentError(`python3 could not be started: ${await launcher.ended}`);
    // The word of a time-out may still be in its pipe.
    if (ending.stopped) launcher.end();
    else idle.push({ script, launcher });
    if (idle.length > MAX_IDLE_LAUNCHERS) idle.shift()?.launcher.end();
    return ending;
  }

  return {
    async run(job) {
      const interpreter = await findPython();
      return inScratch('script', async (folder) => {
        const fileName = job.fileName.replace(/[^\w.-]|^\.+$|^$/g, '_');
        writeFileSync(join(folder, fileName), job.source);
        const ending = await runIn(folder, interpreter, { ...job, fileName });
        // The folder's name is random, and results must repeat.
        return { ...ending, stderr: ending.stderr.replaceAll(folder, '.') };
      });
    },
    async close() {
      isClosed = true;
      for (const launcher of launchers) launcher.end();
      await Promise.all([...launchers].map(({ ended }) => ended));
    },
  };
}

/** For calls in real time, which are far apart: no interpreter holds memory between them. */
export const runPython: ScriptRunner = (job) => {
  const python = startPython({ isWarm: false });
  return python.run(job).finally(python.close);
};

type Mode = 'warm' | 'cold';
type Launcher = ReturnType<typeof startLauncher>;

function startLauncher(interpreter: string, folder: string, mode: Mode) {
  const child = spawn(interpreter, ['-s', '-B', '-c', LAUNCHER, mode], {
    cwd: folder,
    env: {
      PATH: `${dirname(interpreter)}:/usr/local/bin:/usr/bin:/bin`,
      HOME: folder,
      TMPDIR: folder,
      TZ: 'UTC',
      PYTHONHASHSEED: '0',
      PYTHONUTF8: '1',
    },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe', 'pipe'],
  });
  const [timeOut, channel] = [child.stdio[3] as Writable, child.stdio[4] as Duplex];
  for (const pipe of child.stdio) pipe?.on('error', () => {});
  const ended = new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('exit', (code, signal) => resolve(`it ended with ${signal ?? `code ${code}`}`));
  });
  // A process that has left a script's group may hold this one open.
  void ended.then(() => timeOut.destroy());
  const lines = createInterface(channel)[Symbol.asyncIterator]();
  return { timeOut, channel, ended, lines, end: () => void child.kill('SIGKILL') };
}

/** Undefined if the launcher ended before it started the script. */
async function call(launcher: Launcher, folder: string, job: ScriptJob): Promise<ScriptEnding | undefined> {
  const { fileName, nowMs } = job;
  const input = Buffer.from(job.input).toString('base64');
  launcher.channel.write(`${JSON.stringify({ folder, fileName, nowMs, input })}\n`);
  const report: { pid?: number; exitCode?: number | null; output?: string[] } = {};
  let stopped: ScriptEnding['stopped'];
  const kill = () => {
    killGroup(report.pid);
    timer = setTimeout(launcher.end, REPORT_GRACE_MS);
  };
  const timeOut = () => {
    if (report.exitCode === undefined) stopped = 'timeout';
    if (stopped) launcher.timeOut.write('!');
    timer = setTimeout(kill, TRACEBACK_GRACE_MS);
  };
  let timer = setTimeout(timeOut, Math.min(job.timeoutMs, MAX_TIMER_MS));
  while (!report.output) {
    const line = await launcher.lines.next().catch(() => undefined);
    if (!line?.value?.endsWith('}')) break;
    Object.assign(report, JSON.parse(line.value));
  }
  clearTimeout(timer);
  if (!report.output) {
    killGroup(report.pid);
    if (stopped) return { stdout: '', stderr: '', exitCode: null, stopped };
    if (report.pid === undefined) return undefined;
    throw new Error(runnerLost(await launcher.ended));
  }
  const output = report.output.map((encoded) => Buffer.from(encoded, 'base64'));
  if (output.some(({ length }) => length > MAX_OUTPUT_BYTES)) stopped ??= 'flood';
  const [stdout = '', stderr = ''] = output.map((bytes) => bytes.toString('utf8', 0, MAX_OUTPUT_BYTES));
  return { stdout, stderr, exitCode: report.exitCode ?? null, ...(stopped && { stopped }) };
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // Nothing is left of it.
  }
}
