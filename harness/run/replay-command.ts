import { quoteForShell } from '../../reports/text/printable.ts';

interface ReplayFlags {
  readonly set?: readonly string[];
  readonly var?: readonly string[];
  readonly allowSource?: readonly string[];
  readonly seed: number;
  readonly policy: string;
  readonly env: string;
  readonly failOn?: string;
  readonly keep?: boolean;
  readonly analyzerManifests?: string;
  readonly parallel?: number;
}

/** The shell command that runs one scenario again. The default policy and environment go unsaid. */
export function replayCommand(file: string, flags: ReplayFlags): string {
  return [
    'weighbridge',
    'run',
    file.startsWith('-') ? `./${file}` : file,
    '--seed',
    String(flags.seed),
    ...(flags.policy === 'analyzer' ? [] : ['--policy', flags.policy]),
    ...(flags.env === 'sim' ? [] : ['--env', flags.env]),
    ...(flags.failOn === 'warning' ? ['--fail-on', flags.failOn] : []),
    ...(flags.keep ? ['--keep'] : []),
    ...(flags.analyzerManifests === undefined ? [] : ['--analyzer-manifests', flags.analyzerManifests]),
    ...(flags.parallel === undefined ? [] : ['--parallel', String(flags.parallel)]),
    ...(flags.allowSource ?? []).flatMap((name) => ['--allow-source', name]),
    ...(flags.set ?? []).flatMap((assignment) => ['--set', assignment]),
    ...(flags.var ?? []).flatMap((assignment) => ['--var', assignment]),
  ]
    .map(quoteForShell)
    .join(' ');
}
