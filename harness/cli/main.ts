import { parseArgs } from 'node:util';
import { type Argument, Command, type Option } from 'commander';
import { VERSION } from '../../platform/installation.ts';
import { InputError } from '../../platform/problems.ts';
import { textWithoutSecrets } from '../../platform/secret-text.ts';
import { flagOf } from '../../platform/wording.ts';
import { printableLines } from '../../reports/text/printable.ts';
import type { Options } from './flags/options.ts';
import { EXIT, type ExitCode, Interruption, NothingRan, printError, type Streams } from './output/command.ts';
import { removeVerdicts } from './output/output-folder.ts';
import { annotate, problemSuite } from './output/reporter.ts';

/** What each command's file exports. */
interface CommandModule {
  /** The end of its help. */
  readonly EXAMPLES: string;
  readonly ARGUMENT?: Argument;
  readonly OPTIONS?: Options;
  /** Where the line that would be made of those is misleading. */
  readonly USAGE?: string;
  execute(command: Command, streams: Streams): Promise<ExitCode>;
  /** The files in its `--out` folder that give a verdict. */
  readonly VERDICT_FILES?: readonly string[];
}

const entry = (name: string, summary: string, load: () => Promise<CommandModule>) => ({ name, summary, load });

export const COMMANDS = [
  entry('init', 'write a starter scenario, from your manifests if given', () => import('./commands/init.ts')),
  entry('run', 'run scenarios and evaluate their checks', () => import('./commands/run.ts')),
  entry('diff', 'tell whether a change made scenarios worse', () => import('./commands/diff.ts')),
  entry('validate', 'check scenarios and manifests without running them', () => import('./commands/validate.ts')),
  entry('capture', 'save a dump of a cluster (read-only)', () => import('./commands/capture.ts')),
  entry('inspect', 'explain the weights in a cluster dump', () => import('./commands/inspect.ts')),
  entry('reproduce', 'turn a cluster dump into a scenario', () => import('./commands/reproduce.ts')),
  entry('tune', 'recommend a capacity-reduction setting, or a number of pods', () => import('./commands/tune.ts')),
  entry('explore', 'search for a scenario that breaks an invariant', () => import('./commands/explore.ts')),
  entry('merge', 'merge the shards of run, diff, explore or tune', () => import('./commands/merge.ts')),
  entry(
    'calibrate',
    'fit a pod profile to your own benchmark or recorded metrics',
    () => import('./commands/calibrate.ts'),
  ),
  entry('mock', 'serve a mock model server or GPU exporter', () => import('./commands/mock.ts')),
  entry('analyzer', "run Weighbridge's analyzer as a Kubernetes controller", () => import('./commands/analyzer.ts')),
  entry('schema', 'print the JSON Schema of scenarios, for editors', () => import('./commands/schema.ts')),
];

const EPILOGUE = `
Examples:
  weighbridge run --library
  weighbridge init --out chat.yaml
  weighbridge run chat.yaml --watch
  weighbridge inspect dump.json
  weighbridge help tune

Exit codes: 0 success, 1 a check failed, 2 bad input or usage, 3 the environment failed.`;

/** Runs one command line, given without the program's name, and returns its exit code. */
export async function main(args: readonly string[], streams: Streams, onLoaded?: () => void): Promise<number> {
  const program = createProgram(streams);
  let exitCode: ExitCode = EXIT.success;
  let verdictFiles: readonly string[] = [];
  try {
    for (const { name, summary, load } of COMMANDS) {
      const command = program.command(name).description(summary);
      // Only a command that is named is loaded, so none pays for another's imports.
      if (!args.includes(name)) continue;
      const { ARGUMENT, OPTIONS = {}, USAGE, EXAMPLES, execute, VERDICT_FILES = [] } = await load();
      if (name === args.find((arg) => !arg.startsWith('-'))) verdictFiles = VERDICT_FILES;
      if (USAGE) command.usage(USAGE);
      if (ARGUMENT) command.addArgument(ARGUMENT);
      for (const [key, { optionOf }] of Object.entries(OPTIONS)) command.addOption(optionOf(flagOf(key)));
      command.addHelpText('after', EXAMPLES).action(async () => {
        // Now, since a command that is killed removes nothing.
        removeVerdicts(command.opts().out, VERDICT_FILES);
        exitCode = await execute(command, streams);
      });
    }
    onLoaded?.();
    // Set last, so that the commands do not inherit it.
    program.showHelpAfterError(`(the commands are ${COMMANDS.map(({ name }) => name).join(', ')})`);
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof InputError) annotate(streams.stderr, program.opts(), [problemSuite(error.problems)]);
    const code = printError(error, streams.stderr, { verbose: program.opts().verbose === true });
    // A watch can only end by a signal, and its reports are those of its last round.
    const isWatchOver = error instanceof Interruption && args.includes('--watch');
    if (code !== EXIT.success && !isWatchOver && !(error instanceof NothingRan))
      removeVerdicts(outFolderIn(args), verdictFiles);
    return code;
  }
}

/** Read apart from the command's own options, since any of those may be what was refused. */
function outFolderIn(args: readonly string[]): string | undefined {
  const { out } = parseArgs({ args: [...args], options: { out: { type: 'string' } }, strict: false }).values;
  return typeof out === 'string' ? out : undefined;
}

/** A command that says more of one of the program's options lists it itself. */
function visibleGlobalOptions({ parent, options }: Command): Option[] {
  return parent?.options.filter(({ long }) => !options.some((own) => own.long === long)) ?? [];
}

function createProgram({ stdout, stderr }: Streams): Command {
  return new Command('weighbridge')
    .description('Test metric-driven load balancing of LLM inference, with no GPU.')
    .version(VERSION, '-V, --version', 'print the version')
    .option('--verbose', 'print the stack trace of an error')
    .option('--github-annotations', 'mark failing lines for GitHub (default: when GITHUB_ACTIONS is true)')
    .option('--no-github-annotations', 'never mark lines for GitHub')
    .helpOption('-h, --help', 'print this help')
    .helpCommand('help [command]', 'print the help of a command')
    .addHelpText('after', EPILOGUE)
    .configureHelp({ showGlobalOptions: true, visibleGlobalOptions, subcommandTerm: (command) => command.name() })
    .showHelpAfterError('(add --help for usage)')
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(printableLines(text)),
      // It repeats an argument that it refuses, before any secret has been collected.
      outputError: (text, write) => write(textWithoutSecrets(text)),
    })
    .exitOverride();
}
