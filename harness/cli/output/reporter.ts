import { Secrets } from '../../../platform/secrets.ts';
import type { Suite } from '../../../reports/ci/suite.ts';
import type { Formats } from '../../../reports/formats.ts';
import type { Output } from '../../../reports/text/progress.ts';
import { type ShardIdentity, ShardWriter } from '../../parallel/shards/record.ts';
import type { Shard } from '../../parallel/share.ts';
import type { Streams } from './command.ts';
import { annotate, type GithubFlags } from './github-annotations.ts';
import { OutputFolder } from './output-folder.ts';

export interface ReportFlags extends GithubFlags {
  readonly out?: string;
  readonly json?: true;
  readonly verbose?: boolean;
}

type Render<Subject extends unknown[]> = (...subject: Subject) => Iterable<string>;

/**
 * The one exit for reports: the terminal, GitHub's annotations, `--json` and the files under `--out`.
 * It is given data and a way to render it, and hides the secrets in between, before any format escapes or cuts them.
 */
export class Reporter {
  readonly folder: OutputFolder | undefined;

  constructor(
    private readonly streams: Streams,
    readonly flags: ReportFlags,
    readonly secrets = new Secrets(),
  ) {
    this.folder = flags.out === undefined ? undefined : new OutputFolder(flags.out);
  }

  /** With `--json` the report for people makes way. */
  private get reader(): Output {
    return this.flags.json ? this.streams.stderr : this.streams.stdout;
  }

  get style(): { color: boolean; verbose: boolean } {
    return { color: this.reader.color === true, verbose: this.flags.verbose === true };
  }

  print<Subject extends unknown[]>(render: Render<Subject>, ...subject: Subject): void {
    for (const piece of this.rendered(render, subject)) this.reader.write(piece);
  }

  printJson<Result>(render: Render<[Result]>, result: Result): void {
    if (this.flags.json) for (const piece of this.rendered(render, [result])) this.streams.stdout.write(piece);
  }

  annotate(suites: readonly Suite[]): void {
    annotate(this.reader, this.flags, this.secrets.hideIn(suites));
  }

  write<Subject extends unknown[]>(formats: Formats<Subject>, ...subject: Subject): void {
    for (const [name, render] of Object.entries(formats)) this.folder?.write(name, this.rendered(render, subject));
  }

  /** Undefined for a command that is no shard, or has nowhere to leave its record. */
  shardWriter(shard: Shard | undefined, identity: () => ShardIdentity): ShardWriter | undefined {
    return shard && this.folder && new ShardWriter(this.folder, shard, identity(), this.secrets);
  }

  private rendered<Subject extends unknown[]>(render: Render<Subject>, subject: Subject): Iterable<string> {
    const pieces = render(...this.secrets.hideIn(subject));
    return typeof pieces === 'string' ? [pieces] : pieces;
  }
}
