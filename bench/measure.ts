import { spawnSync } from 'node:child_process';
import { packagePath } from '../platform/installation.ts';

export interface Usage {
  readonly wallMs: number;
  readonly cpuMs: number;
  readonly peakMib: number;
  /** As the report of a single scenario counts them. */
  readonly requests: number;
}

/** The median of each figure over several runs of the built command, each in a new process. */
export function measure(args: readonly string[], runs: number, program = packagePath('dist/weighbridge.js')): Usage {
  const samples = Array.from({ length: runs }, () => measureOnce(program, args));
  const median = (figure: keyof Usage) =>
    samples.map((sample) => sample[figure]).sort((a, b) => a - b)[Math.floor(runs / 2)] ?? Number.NaN;
  return { wallMs: median('wallMs'), cpuMs: median('cpuMs'), peakMib: median('peakMib'), requests: median('requests') };
}

function measureOnce(program: string, args: readonly string[]): Usage {
  const command = ['--require', packagePath('bench/report-usage.cjs'), program, ...args];
  const startMs = performance.now();
  const { status, output } = spawnSync(process.execPath, command, {
    cwd: packagePath('.'),
    // The caller's settings must not count: NODE_EXTRA_CA_CERTS alone can double Node's start-up.
    env: {},
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    encoding: 'utf8',
  });
  const wallMs = performance.now() - startMs;
  if (status !== 0) throw new Error(`weighbridge ${args.join(' ')} exited with ${status}\n${output[2]}`);
  const requests = Number(/([\d,]+) requests:/.exec(output[1] ?? '')?.[1]?.replaceAll(',', '') ?? 0);
  return { wallMs, requests, ...JSON.parse(output[3] ?? '') };
}
