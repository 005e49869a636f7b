import { execFile, spawn } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { promisify } from 'node:util';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { MAX_TIMER_MS } from '../../platform/real-clock.ts';
import { inScratch } from '../../platform/scratch.ts';
import { MAX_OUTPUT_BYTES, type ScriptEnding, type ScriptJob, type ScriptRunner } from '../ports/script-runner.ts';
import { LAUNCHER } from './launcher.ts';

const LOOKUP_TIMEOUT_MS = 30_000;
/** A process that has left the script's group can hold its pipes open for good. */
const PIPE_GRACE_MS = 1000;
/** For the launcher to say where a script hangs. It cannot while native code holds Python's lock. */
const TRACEBACK_GRACE_MS = 500;

let found: { readonly path: string | undefined; readonly interpreter: Promise<string> } | undefined;

/** The interpreter behind `python3`. Asked once, because a version manager's shim is slow and needs the environment. */
function findInterpreter(): Promise<string> {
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

/** Throws an EnvironmentError unless scripts can run here. */
export async function checkPython(): Promise<void> {
  await findInterpreter();
}

/** Runs the script with the real `python3`, in a folder and a process group of its own. Neither outlasts it. */
export const runPython: ScriptRunner = async (job) => {
  const interpreter = await findInterpreter();
  return inScratch('script', async (folder) => {
    const fileName = job.fileName.replace(/[^\w.-]|^\.+$|^$/g, '_');
    await writeFile(join(folder, fileName), job.source);
    const ending = await supervise(interpreter, folder, { ...job, fileName });
    // The folder's name is random, and results must repeat.
    return { ...ending, stderr: ending.stderr.replaceAll(folder, '.') };
  });
};

function environmentFor(interpreter: string, folder: string) {
  return {
    PATH: `${dirname(interpreter)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: folder,
    TMPDIR: folder,
    TZ: 'UTC',
    PYTHONHASHSEED: '0',
    PYTHONUTF8: '1',
  };
}

function supervise(interpreter: string, folder: string, job: ScriptJob): Promise<ScriptEnding> {
  const clock = job.nowMs === undefined ? [] : [String(job.nowMs)];
  const child = spawn(interpreter, ['-s', '-B', '-c', LAUNCHER, job.fileName, ...clock], {
    cwd: folder,
    env: environmentFor(interpreter, folder),
    detached: true,
    // The launcher watches the fourth, to learn of the time-out, or that this process has gone.
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  return new Promise((resolve, reject) => {
    child.on('error', (error) => reject(new EnvironmentError(`python3 could not be started: ${error.message}`)));
    const { pid } = child;
    if (pid === undefined) return;

    let stopped: ScriptEnding['stopped'];
    let hasExited = false;
    const stop = (why: ScriptEnding['stopped']) => {
      stopped ??= why;
      if (!hasExited) killGroup(pid);
    };
    const stdout = collect(child.stdout, () => stop('flood'));
    const stderr = collect(child.stderr, () => stop('flood'));
    const timeOut = () => {
      stopped ??= 'timeout';
      (child.stdio[3] as Writable).on('error', () => {}).write('!');
      timer = setTimeout(() => stop('timeout'), TRACEBACK_GRACE_MS);
    };
    let timer = setTimeout(timeOut, Math.min(job.timeoutMs, MAX_TIMER_MS));
    // A script need not read its input.
    child.stdin.on('error', () => {}).end(job.input);
    child.on('exit', () => {
      hasExited = true;
      killGroup(pid);
      clearTimeout(timer);
      timer = setTimeout(() => {
        for (const pipe of child.stdio) pipe?.destroy();
      }, PIPE_GRACE_MS);
    });
    child.on('close', (exitCode) => {
      clearTimeout(timer);
      resolve({ stdout: stdout(), stderr: stderr(), exitCode, ...(stopped && { stopped }) });
    });
  });
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // Nothing is left of it.
  }
}

function collect(stream: Readable, onFlood: () => void): () => string {
  const chunks: Buffer[] = [];
  let bytes = 0;
  stream.on('data', (chunk: Buffer) => {
    if (bytes < MAX_OUTPUT_BYTES) chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_OUTPUT_BYTES) onFlood();
  });
  return () => Buffer.concat(chunks).toString('utf8', 0, MAX_OUTPUT_BYTES);
}
