import { expect, onTestFinished, test } from 'vitest';
import { weighbridge } from '../../../testing/cli/command-line.ts';
import { main } from '../main.ts';

/** Starts the command, and waits until it has printed its URLs. */
async function startMock(...args) {
  let ended: Promise<number>;
  const printed = await new Promise((resolve, reject) => {
    ended = main(['mock', ...args, '--port', '0'], { stdout: { write: resolve }, stderr: { write: reject } });
  });
  const stop = () => {
    process.emit('SIGINT', 'SIGINT');
    return ended;
  };
  onTestFinished(stop);
  const [, metricsUrl, origin, port] = /Metrics +((http:\/\/127\.0\.0\.1:(\d+))\S+)/.exec(printed);
  const page = async () => (await fetch(metricsUrl)).text();
  const values = async (name) =>
    Array.from((await page()).matchAll(new RegExp(`^${name}\\{.*\\} (.*)$`, 'gm')), ([, value]) => Number(value));
  return { printed, origin, port, page, values, stop };
}

const startEndlessStream = ({ origin }) =>
  fetch(`${origin}/v1/completions`, {
    method: 'POST',
    body: JSON.stringify({ prompt: 'hello', stream: true, max_tokens: 50_000 }),
  });

test.each([
  ['vllm', 'vllm:kv_cache_usage_perc'],
  ['vllm-v0', 'vllm:gpu_cache_usage_perc'],
  ['vllm-0.11', 'vllm:kv_cache_usage_perc'],
  ['nim', 'gpu_cache_usage_perc'],
  ['nim-2', 'vllm:kv_cache_usage_perc'],
])('%s serves %s at the URL that it prints', async (server, name) => {
  expect(await (await startMock(server)).values(name)).toEqual([0]);
});

test('Ctrl-C ends it, even in the middle of a stream', async () => {
  const mock = await startMock('vllm', '--model', 'llama-3.1-70b', '--gpus-per-pod', '2', '--precision', 'fp8');
  expect(mock.printed).toContain('Llama-3.1-70B-Instruct in fp8 on 2 x NVIDIA H100');
  const stream = await startEndlessStream(mock);
  expect(await mock.stop()).toBe(0);
  await expect(stream.text()).rejects.toThrow();
});

test('dcgm alone shows idle GPUs at once', async () => {
  const dcgm = await startMock('dcgm', '--gpus-per-pod', '2');
  expect(await dcgm.values('DCGM_FI_DEV_POWER_USAGE')).toEqual([72, 72]);
  expect((await fetch(`${dcgm.origin}/weighbridge/tenants`, { method: 'PUT', body: '[]' })).status).toBe(404);
});

test('dcgm shows the GPUs and the load of the servers that it follows', async () => {
  const [busy, idle] = [await startMock('vllm', '--gpu', 'a100', '--gpus-per-pod', '2'), await startMock('nim')];
  const dcgm = await startMock(
    'dcgm',
    '--follow',
    busy.origin,
    '--follow',
    `${idle.origin}/v1`,
    '--interval',
    '200ms',
    '--clock-events',
  );
  const areBusy = async () => (await dcgm.values('DCGM_FI_DEV_GPU_UTIL')).map((percent) => percent > 0);
  expect(await dcgm.values('DCGM_FI_DEV_SM_CLOCK')).toEqual([1410, 1410, 1980]);
  expect(await dcgm.values('DCGM_FI_DEV_CLOCKS_EVENT_REASONS')).toEqual([0, 0, 0]);
  expect(await dcgm.page()).toContain(`pod="mock-${busy.port}"`);
  const stream = await startEndlessStream(busy);
  await expect.poll(areBusy).toEqual([true, true, false]);
  await stream.body.cancel();
  await expect.poll(areBusy).toEqual([false, false, false]);
});

test('a taken port, or a URL with no model server behind it, is exit 3', async () => {
  const { port, origin, stop } = await startMock('dcgm');
  const failure = (text) => ({ code: 3, stdout: '', stderr: expect.stringContaining(text) });
  const follow = () => weighbridge('mock', 'dcgm', '--port', '0', '--follow', origin);
  expect(await weighbridge('mock', 'vllm', '--port', port)).toEqual(failure('the port is taken'));
  expect(await follow()).toEqual(failure('is not a model server'));
  await stop();
  expect(await follow()).toEqual(failure('does not answer'));
});

test.each([
  ['vlm', 'did you mean "vllm"?'],
  ['constructor', 'unknown server'],
  ['vllm --gpu h10', 'the built-in ones are a100, a100-40gb'],
  ['vllm --port 70000', 'Write a whole number from 0 to 65535'],
  ['vllm --gpus-per-pod 0', 'Write a whole number from 1 to'],
  ['vllm --model llama-3.1-70b', '--gpus-per-pod 2'],
  ['vllm --interval 1s', '--interval cannot go with vllm'],
  ['dcgm --precision fp8', '--precision cannot go with dcgm'],
  ['dcgm --interval 30', '--interval needs a duration'],
  ['dcgm --follow 8000', '--follow needs the URL of a mock'],
])('mock %s is exit 2: %s', async (line, message) => {
  const outcome = await weighbridge('mock', ...line.split(' '));
  expect(outcome).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});

test('dcgm serves the names of release 4.9 when asked', async () => {
  const namesOf = async (...flags) => (await (await startMock('dcgm', ...flags)).page()).match(/^DCGM\w+/gm);
  const [classic, renamed] = [await namesOf(), await namesOf('--names', '4.9')];
  expect(classic).toContain('DCGM_FI_DEV_GPU_UTIL');
  expect(renamed).not.toContain('DCGM_FI_DEV_GPU_UTIL');
  expect(renamed).toHaveLength(classic.length);
});
