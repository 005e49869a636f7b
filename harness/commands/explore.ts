import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { UsageError } from '../../platform/problems.ts';
import { steadyNowMs } from '../../platform/real-clock.ts';
import { ProgressDisplay } from '../../reports/progress.ts';
import { type Exploration, filesOf } from '../explore/exploration.ts';
import { type Discovery, explore, type Search } from '../explore/explore.ts';
import { readSubject } from '../explore/subject.ts';
import { startWorkers } from '../explore/workers.ts';
import { loadScenario } from '../scenario/load-scenario.ts';
import { fingerprintOf } from '../shards/fingerprint.ts';
import { type Identity, optionsOf, ShardWriter } from '../shards/record.ts';
import type { Shard } from '../shards/share.ts';
import type { ExitCode, Output, Streams } from './command.ts';
import { addContextFlags, type ContextFlags, checkContextFlags } from './flags/context.ts';
import { addOverrideFlags, type OverrideFlags, overridesOf } from './flags/overrides.ts';
import { parseShard } from './flags/shard.ts';
import { parseSeed, wholeNumber } from './flags/whole-number.ts';
import { addWorkersFlag, workerCountOf } from './flags/workers.ts';
import { OutputFolder } from './output/output-folder.ts';
import { reportExploration } from './output/report-exploration.ts';

const DEFAULT_RUNS = 200;
const MOST_RUNS = 10_000_000;

const EXAMPLES = `
Examples:
  weighbridge explore my-script.yaml --out found
  weighbridge explore --runs 10000 --seed 7`;

interface ExploreFlags extends OverrideFlags, ContextFlags {
  readonly runs: number;
  readonly seed: number;
  readonly workers?: number;
  readonly out?: string;
  readonly shard?: Shard;
  readonly json?: true;
}

export function configure(command: Command): void {
  command
    .argument('[scenario]', 'keep the analyzer, settings and kinds of pod of this scenario')
    .option('--runs <count>', 'how many scenarios to generate', wholeNumber(1, MOST_RUNS), DEFAULT_RUNS)
    .option('--seed <number>', 'which scenarios to generate', parseSeed, 1);
  addOverrideFlags(addWorkersFlag(command))
    .option('--out <folder>', 'write the failing scenario there, instead of printing it')
    .option('--shard <i/n>', 'try part i of n of the runs, counting from 1', parseShard)
    .option('--json', 'print the result as JSON, and the report on standard error');
  addContextFlags(command).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<ExploreFlags>();
  const { runs, seed, shard, json } = flags;
  const [path] = command.args;
  checkContextFlags(command);
  if (path === undefined && (flags.set || flags.var)) throw new UsageError('--set and --var need a scenario');
  const scratch = mkdtempSync(join(tmpdir(), 'weighbridge-explore-'));
  try {
    const subject = path === undefined ? undefined : readSubject(path, overridesOf(flags), scratch);
    const folder = flags.out === undefined ? undefined : new OutputFolder(flags.out);
    if (flags.context !== undefined) {
      const { runShardsInContext } = await import('./context/shards.ts');
      return await runShardsInContext(command, { files: filesRead(path, flags), pieces: runs }, streams);
    }
    const writer = shard && folder && new ShardWriter(folder, shard, identityOf(path, flags));
    const discovery = await search({ subject, seed, runs, shard }, workerCountOf(flags), streams.stderr);
    const exploration: Exploration = {
      ...{ seed, runs, script: subject?.script.type ?? 'builtin' },
      found: discovery && { discovery, files: filesOf(discovery, scratch, path) },
    };
    const code = reportExploration(exploration, streams, { json, folder, shard });
    writer?.finish({ exploration: writer.save('exploration.json', exploration) });
    return code;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

const filesRead = (path: string | undefined, flags: ExploreFlags) =>
  path === undefined ? [] : loadScenario(path, overridesOf(flags)).inputFiles;

function identityOf(path: string | undefined, flags: ExploreFlags): Identity {
  return { command: 'explore', options: optionsOf(flags), inputs: fingerprintOf(filesRead(path, flags)) };
}

async function search(wanted: Search, workerCount: number, stderr: Output): Promise<Discovery | undefined> {
  const workers = startWorkers(workerCount);
  const progress = new ProgressDisplay(stderr, steadyNowMs).line('explore');
  try {
    return await explore(wanted, workers, progress.phase);
  } finally {
    progress.end();
    await workers.close();
  }
}
