import { Argument, type Command } from 'commander';
import { MODEL_SERVERS, SERVER_FLAVOURS } from '../../../mocks/exporters/servers/flavours.ts';
import { ENGINE_TRAITS } from '../../../mocks/server/engine-traits.ts';
import { GPUS } from '../../../mocks/server/gpus.ts';
import { MODELS, type ModelSpec, PRECISIONS } from '../../../mocks/server/models.ts';
import type { EngineKind } from '../../../mocks/server/profile.ts';
import { InputError, UsageError } from '../../../platform/problems.ts';
import { listOf, someOf } from '../../../platform/wording.ts';
import { errorReport, recordingReport } from '../../../reports/calibrate/terminal.ts';
import { printable } from '../../../reports/text/printable.ts';
import type { Dump } from '../../input/dump/dump.ts';
import { readDump } from '../../input/dump/read-dump.ts';
import { statusOf } from '../../input/files.ts';
import { POD_HARDWARE } from '../../input/scenario/backends/pod-hardware.ts';
import { LIMITS } from '../../model/limits.ts';
import { calibrate } from '../../tools/calibrate/calibrate.ts';
import { MS_PER_UNIT } from '../../tools/calibrate/columns.ts';
import { fittedToSweep, profileOf, profileText } from '../../tools/calibrate/profile-text.ts';
import { NoBenchmark } from '../../tools/calibrate/sheet.ts';
import { type Benchmark, readSweep } from '../../tools/calibrate/sweep.ts';
import { calibrateDump } from '../../tools/reproduce/calibrate-dump.ts';
import { choice, type FlagsOf, flag, JSON_OPTION, option } from '../flags/options.ts';
import { namesIn, profileFromFlags, wholeNumber } from '../flags/values.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { checkOutputFile, writeOutputFile } from '../output/output-folder.ts';

export const EXAMPLES = `
Examples:
  weighbridge calibrate results/ --kv-cache-tokens 420000 --out pod.yaml
  weighbridge calibrate sweep.csv --server nim --model llama-3.1-70b --gpu h200 --gpus-per-pod 4
  weighbridge calibrate capture/ --backend llama --out pod.yaml`;

export const ARGUMENT = new Argument(
  '<paths...>',
  'files or folders that a benchmark tool wrote, a table of its runs, or a dump with metrics',
);

export const OPTIONS = {
  out: option('<profile>', 'write the profile to this file instead of printing it'),
  force: flag('overwrite the --out file'),
  json: JSON_OPTION,
  backend: option('<service>', 'the Service to fit, as NAME or NAMESPACE/NAME, if a dump has several'),
  server: choice('<name>', 'the server that was measured', namesIn(MODEL_SERVERS)),
  model: choice('<name>', 'the model that was measured', namesIn(MODELS)),
  gpu: choice('<name>', 'the GPU that was measured', namesIn(GPUS)),
  gpusPerPod: option('<count>', 'how many GPUs the pod had', wholeNumber(1, LIMITS.gpusPerPod)),
  precision: choice('<name>', "the model's precision, with --model and --gpu", PRECISIONS),
  promptTokens: option('<count>', 'the prompt length, if the files omit it', wholeNumber(1, LIMITS.tokens)),
  outputTokens: option('<count>', 'the output length, if the files omit it', wholeNumber(2, LIMITS.tokens)),
  kvCacheTokens: option('<count>', 'the size of the KV cache, as the server logs it', wholeNumber(2, 2 ** 36)),
  maxRunning: option('<count>', "the batch limit, such as vLLM's --max-num-seqs", wholeNumber(1, LIMITS.concurrency)),
  maxStepTokens: option('<count>', "the step limit, such as vLLM's --max-num-batched-tokens", wholeNumber(16, 2 ** 24)),
  ttftUnit: choice('<unit>', 'the unit of TTFT, if its header has none', namesIn(MS_PER_UNIT)),
  gapUnit: choice('<unit>', 'the unit of ITL, if its header has none', namesIn(MS_PER_UNIT)),
};
type Flags = FlagsOf<typeof OPTIONS>;

function hardwareOf({ model, gpu, gpusPerPod = 1, precision }: Flags, engine: EngineKind = 'vllm') {
  if (!model || !gpu) {
    if (precision) throw new UsageError('--precision needs --model and --gpu');
    return undefined;
  }
  const spec: ModelSpec = MODELS[model];
  const shape = { engine, model: spec, gpu: GPUS[gpu], gpusPerPod };
  return profileFromFlags({ ...shape, precision: precision ?? spec.precision ?? 'bf16' });
}

/** A fault at a line shows that a reader knew the kind of file. */
const hasLine = ({ problems }: InputError) => problems.some(({ line }) => line);

/** The paths are a dump if they are no benchmark, and hold objects or metrics. */
async function readInput(paths: readonly string[], flags: Flags): Promise<Benchmark | Dump> {
  const { backend, promptTokens, outputTokens, ttftUnit: ttft, gapUnit: gap } = flags;
  if (backend !== undefined || paths.some((path) => path === '-' || statusOf(path)?.isFIFO())) return readDump(paths);
  try {
    return readSweep(paths, { ttft, gap, promptTokens, outputTokens });
  } catch (error) {
    if (!(error instanceof InputError) || (hasLine(error) && !(error instanceof NoBenchmark))) throw error;
    const dump = await readDump(paths).catch((other) => {
      throw other instanceof InputError && !hasLine(other) ? error : other;
    });
    if (dump.objects.length + dump.series.length + dump.bareAnnotations.length === 0) throw error;
    return dump;
  }
}

function fitSweep(sweep: Benchmark, flags: Flags) {
  const { server, kvCacheTokens, maxRunning, maxStepTokens } = flags;
  const { engine, defaults } = server === undefined ? {} : SERVER_FLAVOURS[POD_HARDWARE.server.parse(server)];
  const { admission, prefillsAlone } = engine ? ENGINE_TRAITS[engine] : {};
  const limits = { kvCacheTokens, maxRunning, stepTokenBudget: maxStepTokens };
  const calibration = calibrate(sweep, { hardware: hardwareOf(flags, engine), admission, prefillsAlone, limits });
  const { kvCacheSource, unsettled, error, rows, notes } = calibration;
  return {
    fitted: fittedToSweep(calibration),
    traits: { admission, reserveFullPrompt: defaults?.reserveFullPrompt },
    report: errorReport(sweep.file, listOf(Object.values(sweep.headers), 'and'), calibration),
    result: { kvCacheSource, unsettled, error, columns: sweep.headers, rows, notes },
  };
}

function fitDump(dump: Dump, file: string, flags: Flags) {
  const { backend, server, model, gpu, gpusPerPod, precision, kvCacheTokens, maxRunning, maxStepTokens } = flags;
  if (flags.promptTokens ?? flags.outputTokens ?? flags.ttftUnit ?? flags.gapUnit) {
    throw new UsageError('lengths and units are for a benchmark; the metrics of a dump give their own');
  }
  const given = { server, model, gpu, gpusPerPod, precision, kvCacheTokens, maxRunning, maxStepTokens };
  const { fitted, ...result } = calibrateDump(dump, file, backend, given);
  return { fitted, traits: {}, report: recordingReport(file, result), result };
}

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const flags = command.opts<Flags>();
  const { out, json, model, gpu, gpusPerPod } = flags;
  const input = await readInput(command.args, flags);
  const places = 'rows' in input ? input.rows : [...input.objects, ...input.series].map(({ place }) => place);
  checkOutputFile(out, flags.force, [...new Set(places.flatMap(({ file }) => file ?? []))]);
  const { fitted, traits, report, result } =
    'rows' in input ? fitSweep(input, flags) : fitDump(input, someOf(command.args), flags);
  const profile = profileOf(fitted, { model, gpu, gpusPerPod, ...traits });
  const text = profileText(profile, fitted);
  if (out !== undefined) writeOutputFile(out, [text]);

  if (json) {
    stderr.write(report);
    stdout.write(`${JSON.stringify({ version: 1, profile, ...result }, undefined, 2)}\n`);
  } else if (out === undefined) {
    // As comments, so that the output can be saved as a profile.
    stdout.write(`${report.replace(/^.*\n/gm, (line) => `${`# ${line}`.trimEnd()}\n`)}\n${text}`);
  } else {
    stdout.write(`${report}\nWrote ${printable(out)}. Name it as a backend's profile in a scenario.\n`);
  }
  return EXIT.success;
}
