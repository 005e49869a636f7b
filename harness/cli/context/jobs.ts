import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { KubeApi } from '../../../platform/kube/kube-api.ts';
import { kubeConfigForContext } from '../../../platform/kube/kube-config.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { printable } from '../../../reports/text/printable.ts';
import { type Output, ProgressDisplay } from '../../../reports/text/progress.ts';
import { clusterSettings } from '../../environments/kind/cluster/settings.ts';
import type { Files } from '../../parallel/jobs/archive.ts';
import type { JobSettings } from '../../parallel/jobs/job-objects.ts';
import type { Work } from '../../parallel/jobs/payload.ts';
import type { ShardOutput } from '../../parallel/jobs/protocol.ts';
import { runJob } from '../../parallel/jobs/run-job.ts';
import { CONTEXT_DEFAULTS, type ContextFlags } from '../flags/context.ts';
import { abortOnSignals } from '../output/interruption.ts';

export type JobFlags = ContextFlags & { readonly workers?: number };

const majorOf = (version: string) => version.split('.')[0];

/** A pod would otherwise start a worker for each of its node's cores. */
export const coresOf = (flags: JobFlags) => flags.workers ?? 1;

export const shardCountOf = (flags: JobFlags, pieces: number) =>
  Math.min(flags.shards ?? CONTEXT_DEFAULTS.shards, pieces);

export const readInputs = (paths: readonly string[]): Files =>
  new Map([...new Set(paths.map((path) => resolve(path)))].map((path) => [path, readFileSync(path)]));

/** The cluster that `--context` names, with progress on standard error. Ctrl-C waits for the clean-up. */
export class ContextJobs {
  private readonly api: KubeApi;
  private readonly settings: JobSettings;
  private readonly progress: ProgressDisplay;
  private readonly warnings = new Set<string>();

  constructor(
    flags: JobFlags,
    private readonly stderr: Output,
  ) {
    const config = kubeConfigForContext(flags.context ?? '');
    this.api = new KubeApi(config);
    this.progress = new ProgressDisplay(stderr, steadyNowMs);
    this.settings = {
      namespace: flags.namespace ?? (config.contexts[0]?.namespace || 'default'),
      image: flags.image ?? clusterSettings().baseImage,
      cores: coresOf(flags),
      memory: flags.podMemory ?? CONTEXT_DEFAULTS.podMemory,
      startTimeoutMs: flags.startTimeout ?? CONTEXT_DEFAULTS.startTimeout,
      deadlineMs: flags.deadline ?? CONTEXT_DEFAULTS.deadline,
    };
  }

  /** A shard has done its work if it wrote `lastFile`, whatever its exit code. */
  async run(subject: string, work: Work, lastFile: string, keep: (files: Files, index: number) => void): Promise<void> {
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
    const controller = new AbortController();
    const release = abortOnSignals(controller);
    try {
      await runJob(this.api, work, this.settings, { signal: controller.signal, phase, receive, warn: this.warn });
    } finally {
      release();
      end();
    }
  }

  private readonly warn = (text: string): void => {
    if (!this.warnings.has(text)) this.progress.above(() => this.stderr.write(`warning: ${printable(text)}\n`));
    this.warnings.add(text);
  };
}
