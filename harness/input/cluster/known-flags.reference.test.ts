import { execFileSync } from 'node:child_process';
import { beforeAll, expect, test } from 'vitest';
import { sharedPath } from '../../../testing/shared.ts';
import { flagsOfProgram, mayMatter } from './known-flags.ts';
import { factsOf } from './pod-facts.ts';

const MODEL = 'meta-llama/Llama-3.1-8B-Instruct';
/** Each is fine or a slip, and would be harmless if vLLM took it. */
const LINES = [
  ['--enable-prefix-caching', 'true'],
  ['--enable-prefix-caching=true'],
  ['--no-enable-prefix-caching'],
  ['--max-num-seqs 8'],
  ['--max_num_seqs=8'],
  ['--Max-Num-Seqs', '8'],
  ['-max-num-seqs', '8'],
  ['—max-num-seqs', '8'],
  ['max-num-seqs', '8'],
  ['--max-num', '8'],
  ['--max-num-seq', '8'],
  ['--max-num-seqs', '8', '9'],
  ['--max-running-requests', '8'],
  ['--tp', '1'],
  ['-tp=1'],
  ['--tensor-parallel', '1'],
  ['-O3'],
  ['--limit-mm-per-prompt.image', '0'],
  ['--served-model-name', 'a', 'b'],
  ['--port'],
  ['--no-port'],
  ['--seed', '-1'],
  [''],
];

const ASK = `
import contextlib, io, json, sys
import vllm.envs
from vllm.entrypoints.openai.cli_args import make_arg_parser
from vllm.utils import FlexibleArgumentParser

parser = make_arg_parser(FlexibleArgumentParser())
def takes(line):
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(SystemExit):
        return bool(parser.parse_args(['model', *line]))
    return False
plain = lambda value: value if isinstance(value, (bool, int, float, str)) else None
flags = [dict(flag=flag, nargs=each.nargs, usual=plain(each.default)) for each in parser._actions for flag in each.option_strings]
print(json.dumps(dict(flags=flags, taken=[takes(line) for line in json.loads(sys.argv[1])], variables=list(vllm.envs.environment_variables))))
`;

const real = {};
beforeAll(() => {
  const output = execFileSync(sharedPath('vllm-lab/vllm-lab'), ['python', '-c', ASK, JSON.stringify(LINES)], {
    encoding: 'utf8',
  });
  Object.assign(real, JSON.parse(output.trim().split('\n').at(-1)));
}, 900_000);

function namedIn(args) {
  const resources = { limits: { 'nvidia.com/gpu': 1 } };
  const containers = [{ command: ['vllm', 'serve', MODEL], args, resources }];
  return factsOf({ metadata: { name: 'a' }, spec: { containers } }, { get() {} }).unmodelled.map(({ what }) => what);
}

test('every flag of real vLLM is classified, and takes as many values as it does there', () => {
  const known = flagsOfProgram('vllm');
  const takes = { 0: 'nothing', null: 'one', '+': 'several', '?': 'several' };
  const wrong = real.flags.filter(
    ({ flag, nargs }) => known.get(flag.replace(/^--(no-)?/, ''))?.takes !== takes[nargs],
  );
  expect(real.flags.length).toBeGreaterThan(200);
  expect(wrong).toEqual([]);
});

test('a flag at its default is harmless', () => {
  const flags = new Set(real.flags.map(({ flag }) => flag));
  const lines = real.flags.flatMap(({ flag, nargs, usual }) => {
    if (usual === null || flag.startsWith('--no-') || flag === '--model') return [];
    if (nargs !== 0) return [[flag, String(usual)]];
    const form = usual === true ? flag : flag.replace('--', '--no-');
    return flag.startsWith('--') && flags.has(form) ? [[form]] : [];
  });
  expect(lines.length).toBeGreaterThan(90);
  // Later releases have other defaults for these.
  expect(lines.flatMap(namedIn)).toEqual(['--scheduler-cls=vllm.core.scheduler.Scheduler', '--no-async-scheduling']);
});

test('a command line is named just where real vLLM refuses it', () => {
  const verdicts = (isTaken) => LINES.map((line, at) => [line, isTaken(line, at)]);
  expect(verdicts((line) => namedIn(line).length === 0)).toEqual(verdicts((_, at) => real.taken[at]));
});

test("none of vLLM's variables for kernels, caches or parallelism passes for harmless", () => {
  const timing = real.variables.filter(
    (name) =>
      /ATTN|ATTENTION|GEMM|MOE|MARLIN|MLA|CUDAGRAPH|KV_CACHE|BACKEND/.test(name) && !/ROCM|CPU|VIDEO/.test(name),
  );
  expect(timing.length).toBeGreaterThan(30);
  expect(timing.filter((name) => !mayMatter(name, '1'))).toEqual([]);
});
