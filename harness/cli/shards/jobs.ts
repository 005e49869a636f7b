import { readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { packagePath } from '../../../platform/installation.ts';
import { KubeApi } from '../../../platform/kube/kube-api.ts';
import { kubeConfigForContext } from '../../../platform/kube/kube-config.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { flagOf } from '../../../platform/wording.ts';
import { type Output, ProgressDisplay } from '../../../reports/text/progress.ts';
import { clusterSettings } from '../../environments/kind/cluster/settings.ts';
import type { JobSettings } from '../../parallel/jobs/job-objects.ts';
import type { Work } from '../../parallel/jobs/payload.ts';
import { ANSWERS_FILE, type Files, OUT_FOLDER, type ShardOutput, writeFolder } from '../../parallel/jobs/protocol.ts';
import { runJob } from '../../parallel/jobs/run-job.ts';
import { SHARD_RECORD, type Shard, shareOf } from '../../parallel/shards/shard.ts';
import { answerIn, type TaskKind } from '../../parallel/workers.ts';
import { CONTEXT_DEFAULTS, CONTEXT_OPTIONS, type ShardFlags } from '../flags/context.ts';
import { interruptibly, writeLines } from '../output/command.ts';

const majorOf = (version: string) => version.split('.')[0];

/** A place in the pod. */
const tasksFileOf = ({ position }: Shard) => `/tmp/weighbridge-tasks-${position}.json`;

/** The cluster that `--context` names, with progress on standard error. Ctrl-C waits for the clean-up. */
export class ContextJobs {
  private readonly api: KubeApi;
  private readonly settings: JobSettings;
  private readonly progress: ProgressDisplay;
  private readonly warnings = new Set<string>();

  constructor(
    private readonly flags: ShardFlags,
    /** All that the pods read. */
    private readonly files: readonly string[],
    private readonly stderr: Output,
  ) {
    const config = kubeConfigForContext(flags.context ?? '');
    this.api = new KubeApi(config);
    this.progress = new ProgressDisplay(stderr, steadyNowMs);
    this.settings = {
      namespace: flags.namespace ?? (config.contexts[0]?.namespace || 'default'),
      image: flags.image ?? clusterSettings().baseImage,
      // A pod would otherwise start a worker for each of its node's cores.
      cores: flags.workers ?? 1,
      memory: flags.podMemory ?? CONTEXT_DEFAULTS.podMemory,
      startTimeoutMs: flags.startTimeout ?? CONTEXT_DEFAULTS.startTimeout,
      deadlineMs: flags.deadline ?? CONTEXT_DEFAULTS.deadline,
    };
  }

  /** Runs the command with one `--shard` in each pod. Gives their `--out` folders, which it copies into `scratch`. */
  async runShards(command: Command, pieces: number, scratch: string): Promise<string[]> {
    const commands = this.shardsFor(pieces).map(({ position, count }) => [
      packagePath('dist/weighbridge.js'),
      ...argumentsForPod(command, [
        `--workers=${this.settings.cores}`,
        `--shard=${position}/${count}`,
        `--out=${OUT_FOLDER}`,
      ]),
    ]);
    const folders = command.args.filter((path) => statSync(path).isDirectory()).map((path) => resolve(path));
    const folderOf = (index: number) => join(scratch, String(index + 1));
    const work = { commands, folders, inputs: this.readInputs() };
    await this.run(command.name(), work, SHARD_RECORD, (written, index) => writeFolder(folderOf(index), written));
    return [...commands.keys()].map(folderOf);
  }

  /** Deals a list of tasks to the pods, and gives `keep` each answer as it arrives, with its task's index. */
  async runTasks<Task, Answer>(
    { name }: TaskKind<Task, Answer>,
    tasks: readonly Task[],
    title: string,
    keep: (answer: Answer, index: number) => void,
  ): Promise<void> {
    const shards = this.shardsFor(tasks.length);
    const inputs = this.readInputs();
    for (const shard of shards) inputs.set(tasksFileOf(shard), Buffer.from(JSON.stringify(shareOf(tasks, shard))));
    const entry = packagePath('dist/job-tasks.js');
    const commands = shards.map((shard) => [entry, name, tasksFileOf(shard), String(this.settings.cores)]);
    await this.run(title, { commands, folders: [], inputs }, ANSWERS_FILE, (written, index) => {
      const answers = answerIn<Answer[]>(JSON.parse(String(written.get(ANSWERS_FILE))));
      for (const [round, answer] of answers.entries()) keep(answer, index + round * shards.length);
    });
  }

  private shardsFor(pieces: number): Shard[] {
    const count = Math.min(this.flags.shards ?? CONTEXT_DEFAULTS.shards, pieces);
    return Array.from({ length: count }, (_, index) => ({ position: index + 1, count }));
  }

  private readInputs(): Map<string, Buffer> {
    const paths = new Set(this.files.map((path) => resolve(path)));
    return new Map([...paths].map((path) => [path, readFileSync(path)]));
  }

  /** A shard has done its work if it wrote `lastFile`, whatever its exit code. */
  private async run(
    subject: string,
    work: Omit<Work, 'workingFolder'>,
    lastFile: string,
    keep: (files: Files, index: number) => void,
  ) {
    const receive = ({ header, files }: ShardOutput, index: number) => {
      if (majorOf(header.nodeVersion) !== majorOf(process.versions.node)) {
        this.warn(
          `the pods have Node ${header.nodeVersion} and this is ${process.versions.node}, so results may differ slightly`,
        );
      }
      if (files.has(lastFile)) return keep(files, index);
      const complaint = header.complaint.trim().split('\n').slice(-3).join(' ');
      throw new EnvironmentError(
        `shard ${index + 1}/${work.commands.length} exited with code ${header.exitCode}: ${complaint}`,
      );
    };
    const { phase, end } = this.progress.line(subject);
    const order = { ...work, workingFolder: process.cwd() };
    await interruptibly(({ signal }) =>
      runJob(this.api, order, this.settings, { signal, phase, receive, warn: this.warn }),
    ).finally(end);
  }

  private readonly warn = (text: string): void => {
    if (!this.warnings.has(text)) this.progress.above(() => writeLines(this.stderr, [text], 'warning: '));
    this.warnings.add(text);
  };
}

/** The command as it was typed, less the options that say where it runs and reports. `extra` are options to add. */
export function argumentsForPod(command: Command, extra: readonly string[]): string[] {
  const dropped = ['--out', '--json', '--verbose', '--workers', ...Object.keys(CONTEXT_OPTIONS).map(flagOf)];
  const kept: string[] = [];
  // Parsed again, because the command holds only what its parsers made of each value.
  const parser = new Command();
  for (const option of command.options) {
    parser.addOption(new Option(option.flags)).on(`option:${option.name()}`, (value?: string) => {
      if (!dropped.includes(option.long ?? '')) kept.push(`${option.long}${value == null ? '' : `=${value}`}`);
    });
  }
  parser.parseOptions(command.parent?.args.slice(1) ?? []);
  return [command.name(), ...kept, ...extra, '--', ...command.args];
}
