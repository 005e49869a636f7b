import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { EnvironmentError } from '../../platform/problems.ts';
import { folderWith } from '../../testing/cli/command-line.ts';
import { MAX_OUTPUT_BYTES } from '../ports/script-runner.ts';
import { findPython, runPython, startPython } from './python.ts';

let python: ReturnType<typeof startPython>;
beforeEach(() => {
  python = startPython();
  return python.close;
});

const jobOf = (source, more = {}) => ({ source, fileName: 'weigh.py', input: '', timeoutMs: 20_000, ...more });
const run = (source, more = {}) => python.run(jobOf(source, more));
const isRunning = (pid) => /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString().trim());
const WITH_CHILD = 'import os, subprocess, time\nprint(subprocess.Popen(["sleep", "60"]).pid, flush=True)\n';

/** The time-out comes once the script has made the folder READY, however long Python takes to start. */
async function runOutOfTime(source, { isKilled = false } = {}) {
  const ready = join(folderWith(), 'ready');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const ending = run(source.replace('READY', JSON.stringify(ready)), { timeoutMs: 2000 });
  // Not vi.waitUntil, which would move the fake clock.
  for (let looks = 0; looks < 6000 && !existsSync(ready); looks++) await sleep(10);
  vi.advanceTimersByTime(isKilled ? 3000 : 2000);
  return ending.finally(() => vi.useRealTimers());
}

test('runs it as the main program, on its input', async () => {
  const source = 'import sys\nprint(__name__, sys.argv, input())\nprint("é", file=sys.stderr)\nsys.exit(4)';
  expect(await run(source, { input: 'hello' })).toEqual({
    stdout: "__main__ ['weigh.py'] hello\n",
    stderr: 'é\n',
    exitCode: 4,
  });
});

test('a traceback has the true lines, and nothing of the launcher', async () => {
  const { stderr, exitCode } = await run('def f():\n    return 1 / 0\nf()', { nowMs: 0, fileName: 'random.py' });
  expect(exitCode).toBe(1);
  expect(stderr.match(/File .*/g)).toEqual(['File "random.py", line 3, in <module>', 'File "random.py", line 2, in f']);
  expect(stderr).toContain('return 1 / 0');
});

test('every clock reads the given time', async () => {
  const source = `import logging, pickle, time
from datetime import date, datetime, timezone
print(time.time(), time.time_ns(), time.gmtime().tm_min, time.localtime().tm_sec, time.strftime("%F %T"))
print(datetime.now(), datetime.utcnow(), datetime.today(), date.today(), datetime.now(timezone.utc).isoformat())
print(isinstance(datetime.min, datetime), isinstance(datetime.now(), date), pickle.loads(pickle.dumps(date.today())))
logging.basicConfig(format="%(asctime)s %(message)s")
logging.warning("logged")`;
  const { stdout, stderr } = await run(source, { nowMs: 90_500 });
  expect(stderr).toBe('1970-01-01 00:01:30,500 logged\n');
  expect(stdout.split('\n')).toEqual([
    '90.5 90500000000 1 30 1970-01-01 00:01:30',
    `${'1970-01-01 00:01:30.500000 '.repeat(3)}1970-01-01 1970-01-01T00:01:30.500000+00:00`,
    'True True 1970-01-01',
    '',
  ]);
});

test('hashes and random numbers repeat for a given time', async () => {
  const draw = async (nowMs) => (await run('import random\nprint(hash("a"), random.random())', { nowMs })).stdout;
  const [first, again, later] = await Promise.all([0, 0, 1000].map(draw));
  expect(again).toBe(first);
  expect(later).not.toBe(first);
});

test('it inherits no variable, and its folder goes', async () => {
  vi.stubEnv('SOME_TOKEN', 'secret');
  const { stdout } = await run('import os\nprint(os.getcwd())\nprint(dict(os.environ))');
  expect(stdout).toContain('PYTHONHASHSEED');
  expect(stdout).not.toContain('SOME_TOKEN');
  expect(existsSync(stdout.split('\n')[0])).toBe(false);
});

test.each([
  ['at the time-out', () => runOutOfTime(`${WITH_CHILD}os.mkdir(READY); time.sleep(60)`), 'timeout'],
  ['when it exits', () => run(WITH_CHILD), undefined],
])('its children end %s', async (_, start, why) => {
  const { stdout, stopped } = await start();
  expect([stopped, stdout]).toEqual([why, expect.stringMatching(/^\d+\n$/)]);
  await expect.poll(() => isRunning(stdout.trim())).toBe(false);
});

test.each([
  ['time.sleep(60)', 'os.mkdir(path); time.sleep(60)'],
  ['while True: pass', 'while True: path = path and os.mkdir(path)'],
])('a time-out shows the line that hangs: %s', async (_, line) => {
  const { stderr, stopped } = await runOutOfTime(`import os, time\ndef wait(path):\n    ${line}\nwait(READY)`);
  expect(stopped).toBe('timeout');
  expect(stderr.match(/File .*/g)).toEqual([
    'File "weigh.py", line 4, in <module>',
    'File "weigh.py", line 3, in wait',
  ]);
  expect(stderr).toContain(line);
});

test.each([
  ['hangs in native code', 'import os, re\nmatch = re.compile("(a+)+$").match\nos.mkdir(READY); match("a" * 99 + "b")'],
  ['has replaced the launcher', 'import os\nos.execvp("sh", ["sh", "-c", "mkdir \\"$0\\"; exec sleep 600", READY])'],
])('a script that %s ends too', async (_, source) => {
  expect(await runOutOfTime(source, { isKilled: true })).toMatchObject({ stopped: 'timeout', exitCode: null });
});

test.each(['stdout', 'stderr'])('a flood on %s is cut off', async (stream) => {
  const ending = await run(`import sys\nwhile True: sys.${stream}.write("x" * 9999)`);
  expect([ending.stopped, ending[stream].length]).toEqual(['flood', MAX_OUTPUT_BYTES]);
});

test('calls share an interpreter, and nothing else', async () => {
  const source = `import json, logging, os, random, tempfile, time
seen = hasattr(json, "mark"), "MARK" in os.environ, os.listdir(), len(os.listdir("/dev/fd"))
json.mark = os.environ["MARK"] = "1"
open("mark", "w").close()
is_at_home = os.getcwd() == tempfile.gettempdir() == os.path.expanduser("~")
age = logging.makeLogRecord({}).relativeCreated
print(json.dumps([os.getppid(), input(), seen, is_at_home, age, time.time(), random.random()]))`;
  const parents = new Set();
  for (const nowMs of [1000, 2000]) {
    const more = { nowMs, input: `at ${nowMs}` };
    const [parent, ...warm] = JSON.parse((await run(source, more)).stdout);
    expect(warm).toEqual(JSON.parse((await runPython(jobOf(source, more))).stdout).slice(1));
    expect(warm.slice(0, -1)).toEqual([
      more.input,
      [false, false, ['weigh.py'], expect.any(Number)],
      true,
      0,
      nowMs / 1000,
    ]);
    parents.add(String(parent));
  }
  expect([...parents].map(isRunning)).toEqual([true]);
  await python.close();
  expect([...parents].map(isRunning)).toEqual([false]);
});

test.each([
  ['a syntax error', 'import json\ndef f(:'],
  ['a warning of the compiler', 'import json\nprint(1 is 1)'],
  ['a failed import', 'print\nimport urllib.nothing'],
  ['a module that it did not import', 'import urllib\ndef f():\n    import urllib.error\nprint(urllib.error)'],
  ['an exit with words', 'import sys\nsys.exit("why")'],
  ['an exit handler', 'import atexit, sys\natexit.register(print, "last")\nsys.exit(0)'],
  ['a late thread', 'import threading\nthreading.Timer(0.05, print, ["late"]).start()'],
  ['an unclosed file', 'import json\njson.out = open(1, "w", closefd=False)\njson.out.write("kept")'],
  ['a destructor', 'import sys\nclass A:\n    def __del__(self): sys.stdout.write("gone")\na = A()'],
  ['a signal', 'import os\nos.kill(os.getpid(), 9)'],
])('%s ends as in a new interpreter', async (_, source) => {
  const cold = await runPython(jobOf(source));
  expect(cold).not.toEqual({ stdout: '', stderr: '', exitCode: 0 });
  expect([await run(source), await run(source)]).toEqual([cold, cold]);
});

test('large input and output pass each other', async () => {
  const input = 'é\n'.repeat(200_000);
  expect((await run('import sys\nfor line in sys.stdin: print(line, end="")', { input })).stdout).toBe(input);
  expect((await run('pass', { input })).exitCode).toBe(0);
});

test('a script that kills its parent fails alone', async () => {
  const source = 'import os, time\nif input() == "kill":\n    os.kill(os.getppid(), 9); time.sleep(60)';
  await expect(run(source, { input: 'kill' })).rejects.toThrow('the script runner was lost while the script ran');
  expect((await run(source, { input: 'live' })).exitCode).toBe(0);
});

test('no python3 is a fault of the environment', async () => {
  vi.stubEnv('PATH', '/nowhere');
  await expect(findPython()).rejects.toThrow(EnvironmentError);
  await expect(findPython()).rejects.toThrow('a custom script needs python3, and there is none on PATH');
});
