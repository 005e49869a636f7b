import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../platform/installation.ts';

export interface Usage {
  /** Of all threads, and of the child processes that were waited for. */
  readonly cpuMs: number;
  readonly peakMib: number;
  /** As the report of a single scenario counts them. */
  readonly requests: number;
}

export const OURS = packagePath('dist/weighbridge.js');
const RELEASE = '6839b39';
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

/** The release's command, which is built from git's history the first time. */
export function builtRelease(): string {
  const folder = packagePath(`node_modules/.cache/weighbridge-${RELEASE}`);
  const program = join(folder, 'dist/weighbridge.js');
  if (existsSync(program)) return program;
  mkdirSync(folder, { recursive: true });
  execFileSync('git', ['archive', '--output', join(folder, 'source.tar'), RELEASE], { cwd: packagePath('.') });
  execFileSync('tar', ['-xf', 'source.tar'], { cwd: folder });
  execFileSync(process.execPath, ['scripts/setup.mjs'], { cwd: folder, stdio: 'inherit' });
  return program;
}

/** Node cannot tell a child's CPU time. The last line of the shell's `times` does. */
export function timed(command: readonly string[], cwd: string) {
  const { status, output } = spawnSync('bash', ['--norc', '-c', '"$@" && times', 'bash', ...command], {
    cwd,
    // The caller's settings must not count: NODE_EXTRA_CA_CERTS alone can double Node's start-up.
    env: { PATH: process.env.PATH },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: MAX_OUTPUT_BYTES,
  });
  const stdout = output[1] ?? '';
  const times = /(\d+)m([\d.]+)s (\d+)m([\d.]+)s\s*$/.exec(stdout);
  if (status !== 0 || !times) throw new Error(`${command.join(' ')} exited with ${status}\n${output[2]}`);
  const cpuMs = 1000 * (60 * (Number(times[1]) + Number(times[3])) + Number(times[2]) + Number(times[4]));
  return { cpuMs, stdout, descriptor3: output[3] };
}

/** One run of a built command, in a new process. */
export function measure(args: readonly string[], program = OURS): Usage {
  const command = [process.execPath, '--require', packagePath('bench/report-usage.cjs'), program, ...args];
  const { cpuMs, stdout, descriptor3 } = timed(command, packagePath('.'));
  const requests = Number(/([\d,]+) requests:/.exec(stdout)?.[1]?.replaceAll(',', '') ?? 0);
  return { cpuMs, requests, peakMib: Number(descriptor3) };
}

export function medianOf(samples: readonly Usage[]): Usage {
  const median = (figure: keyof Usage) =>
    samples.map((sample) => sample[figure]).sort((a, b) => a - b)[Math.floor(samples.length / 2)] ?? Number.NaN;
  return { cpuMs: median('cpuMs'), peakMib: median('peakMib'), requests: median('requests') };
}
