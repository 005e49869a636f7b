import { Command, type Option } from 'commander';
import { InputError } from '../platform/problems.ts';
import { printableLines } from '../reports/printable.ts';
import { EXIT, type ExitCode, type Streams } from './commands/command.ts';
import { addGithubFlags, annotate, problemSuite } from './commands/output/github-annotations.ts';
import { printError } from './commands/output/print-error.ts';
import { COMMANDS } from './commands/table.ts';
import { VERSION } from './package-root.ts';

const EPILOGUE = `
Examples:
  weighbridge run --library
  weighbridge init --out chat.yaml
  weighbridge run chat.yaml --watch
  weighbridge inspect dump.json
  weighbridge help tune

Exit codes: 0 all held, 1 a check failed, 2 bad input or usage, 3 the environment failed.`;

/** Runs one command line, given without the program's name, and returns its exit code. */
export async function main(args: readonly string[], streams: Streams): Promise<number> {
  const program = addGithubFlags(createProgram(streams));
  let exitCode: ExitCode = EXIT.held;
  try {
    for (const { name, summary, load } of COMMANDS) {
      const command = program.command(name).description(summary);
      // Only a command that is named is loaded, so none pays for another's imports.
      if (!args.includes(name)) continue;
      const { configure, execute } = await load();
      configure(command);
      command.action(async () => {
        exitCode = await execute(command, streams);
      });
    }
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof InputError) annotate(streams.stderr, program.opts(), [problemSuite(error.problems)]);
    return printError(error, streams.stderr, { verbose: program.opts().verbose === true });
  }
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
    .helpOption('-h, --help', 'print this help')
    .helpCommand('help [command]', 'print the help of a command')
    .addHelpText('after', EPILOGUE)
    .configureHelp({ showGlobalOptions: true, visibleGlobalOptions, subcommandTerm: (command) => command.name() })
    .showHelpAfterError('(add --help for usage)')
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(printableLines(text)),
    })
    .exitOverride();
}
