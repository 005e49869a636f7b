import { existsSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { describeProblem, type Problem } from '../../../platform/problems.ts';
import { Secrets } from '../../../platform/secrets.ts';
import { githubAnnotations } from '../../../reports/ci/github.ts';
import type { Suite, TestCase } from '../../../reports/ci/suite.ts';
import type { Formats } from '../../../reports/formats.ts';
import type { Output } from '../../../reports/text/progress.ts';
import type { Streams } from './command.ts';
import { OutputFolder } from './output-folder.ts';

export interface ReportFlags {
  readonly githubAnnotations?: boolean;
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
    readonly streams: Streams,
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

  private rendered<Subject extends unknown[]>(render: Render<Subject>, subject: Subject): Iterable<string> {
    const pieces = render(...this.secrets.hideIn(subject));
    return typeof pieces === 'string' ? [pieces] : pieces;
  }
}

/** `output` is where the report for people goes, so that JSON stays alone. GitHub reads both streams. */
export function annotate(output: Output, flags: ReportFlags, suites: readonly Suite[]): void {
  const isWanted = flags.githubAnnotations ?? process.env.GITHUB_ACTIONS === 'true';
  if (isWanted) output.write(githubAnnotations(suites, pathInRepository));
}

export function problemSuite(problems: readonly Problem[]): Suite {
  const distinct = new Map(problems.map((problem) => [describeProblem(problem), problem]));
  const cases = [...distinct].map(([message, { file, line, details = [] }]): TestCase => {
    return { name: 'bad input', status: 'error', file, line, message, details };
  });
  return { name: 'Weighbridge', properties: {}, cases };
}

/** A step may run in any folder. Standard input, and a file from elsewhere, have no line that GitHub could mark. */
function pathInRepository(file: string): string | undefined {
  const path = relative(process.env.GITHUB_WORKSPACE || '.', resolve(file));
  const parts = path.split(sep);
  return existsSync(file) && !isAbsolute(path) && parts[0] !== '..' ? parts.join('/') : undefined;
}
