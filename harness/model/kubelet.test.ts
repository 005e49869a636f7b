import { describe, expect, it } from 'vitest';
import { deployment, preStop, probe, route, runCluster, service, vllm, warningsOn } from '../../testing/manifests.ts';
import { livesOf, timesOf } from '../../testing/pod-lives.ts';
import { backend, load, runSketch } from '../../testing/run-sketch.ts';

const loadsIn = (startupTime, more = {}) => ({ backends: [{ name: 'llm', startupTime, ...more }] });
const scale = (pods) => ({ events: [{ at: '0s', do: 'scale', backend: 'llm', pods }] });
const exec = (...command) => ({ exec: { command } });
const hook = (...command) => ({ lifecycle: { preStop: exec(...command) } });
const script = (shell, text) => ({ command: [shell, '-c'], args: [text] });
const SERVE = 'vllm serve meta-llama/Llama-3.1-8B-Instruct';
const variable = (name, value) => ({ env: [{ name, value }] });
const SGLANG = {
  image: 'lmsysorg/sglang:v0.5.5',
  command: ['python3', '-m', 'sglang.launch_server'],
  args: ['--model-path', 'meta-llama/Llama-3.1-8B-Instruct', '--host=0.0.0.0', '--port=8000', '--enable-metrics'],
};
const NIM_2 = { image: 'nvcr.io/nim/meta/llama-3.1-8b-instruct:2.0.1', args: [] };

describe('a new pod whose model loads for 42s', () => {
  const start = (container, pod = {}) =>
    livesOf([deployment('llm', 1, { container, pod })], { ...loadsIn('42s'), ...scale(2) });

  it.each([
    ['no probe', { readinessProbe: undefined }, 0],
    ['the usual period', {}, 50],
    ['a short period', { readinessProbe: probe({ periodSeconds: 4 }) }, 44],
    ['a long delay', { readinessProbe: probe({ initialDelaySeconds: 120 }) }, 120],
    ['three successes', { readinessProbe: probe({ successThreshold: 3 }) }, 70],
    ['a start-up probe alone', { readinessProbe: undefined, startupProbe: probe({ periodSeconds: 30 }) }, 60],
    [
      'a start-up probe that holds off the others',
      { startupProbe: probe({ failureThreshold: 5 }), livenessProbe: probe() },
      50,
    ],
    [
      'a command that asks the server',
      { readinessProbe: exec('sh', '-c', 'curl -f http://localhost:8000/health') },
      50,
    ],
    ['a command that always passes', { readinessProbe: exec('/bin/sh', '-c', 'exit 0') }, 0],
    ['a page that a proxy answers', { ...NIM_2, readinessProbe: probe({}, '/v1/health/live') }, 0],
  ])('is ready by %s', async (_, container, seconds) => {
    const lives = await start(container);
    expect([timesOf(lives, 'ready'), ...lives.warnings]).toEqual([`llm-1 at ${seconds}`]);
  });

  it('waits for the probes of its other containers', async () => {
    const sidecar = {
      name: 'proxy',
      restartPolicy: 'Always',
      readinessProbe: probe({ initialDelaySeconds: 90 }, '/up'),
    };
    const lives = await start({}, { initContainers: [sidecar] });
    expect([timesOf(lives, 'ready'), ...lives.warnings]).toEqual(['llm-1 at 90']);
  });

  it.each(['livenessProbe', 'startupProbe'])('is killed by an impatient %s, ever less often', async (kind) => {
    const lives = await start({ [kind]: probe({ initialDelaySeconds: 5 }) });
    expect(timesOf(lives, 'restarted').replaceAll('llm-1 at ', '')).toBe('30, 60, 90, 120, 190, 300, 490');
    expect([timesOf(lives, 'ready'), ...lives.warnings]).toEqual(['', `cannot-start Deployment llm ${kind}`]);
  });

  it.each([
    [{ initialDelaySeconds: 19 }, true],
    [{ initialDelaySeconds: 20 }, false],
    [{ periodSeconds: 14 }, false],
    [{ periodSeconds: 41, failureThreshold: 1 }, true],
  ])('is known beforehand to be killed by %j: %s', async (timing, isKilled) => {
    const container = { livenessProbe: probe(timing) };
    const objects = [deployment('llm', 1, { container }), service('llm'), route('chat', 'llm')];
    expect(warningsOn(objects, loadsIn('42s'))).toEqual(isKilled ? ['cannot-start Deployment llm livenessProbe'] : []);
    expect(timesOf(await start(container), 'restarted') !== '').toBe(isKilled);
  });

  it('refuses its share of requests while it is ready and still loading', async () => {
    const objects = [
      deployment('llm', 1, { container: { readinessProbe: undefined } }),
      service('llm'),
      route('chat', 'llm'),
    ];
    const checks = [
      { check: 'failed', until: '42s', min: 49, max: 51 },
      { check: 'failed', from: '42s', max: 0 },
    ];
    const changes = { analyzer: 'none', expect: checks, ...scale(2) };
    expect((await runCluster(objects, { ...changes, ...loadsIn('42s') })).status).toBe('passed');
    expect((await runCluster(objects, changes)).notices.map(({ code }) => code)).toContain('no-readiness-probe');
  });
});

describe('a hang', () => {
  const hang = (container, more = {}) =>
    livesOf([deployment('llm', 1, { container })], { ...loadsIn('20s'), events: [{ at: '95s', do: 'hang', ...more }] });
  const watched = { livenessProbe: probe({ initialDelaySeconds: 30 }) };
  const completion = exec('curl', '-d', '{}', 'http://127.0.0.1:8000/v1/completions');

  it.each([
    ["SGLang's /health", { ...SGLANG, ...watched }, {}],
    ['a probe that asks for a completion', { livenessProbe: completion }, {}],
    ['any probe, where the server stops answering', watched, { failsProbes: true }],
  ])('is ended by %s', async (_, container, more) => {
    const lives = await hang(container, more);
    expect(['unready', 'restarted', 'ready'].map((what) => timesOf(lives, what))).toEqual(
      [121, 121, 141].map((seconds) => `llm-0 at ${seconds}`),
    );
  });

  it.each([
    ['vLLM', watched],
    [
      'SGLang, when told to',
      { ...SGLANG, ...watched, ...variable('SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION', 'false') },
    ],
  ])('passes the /health of %s', async (_, container) => {
    expect(await hang(container)).toEqual({ changes: [], warnings: [] });
  });

  it('that only readiness notices takes the pod out until it is over', async () => {
    const lives = await hang({ ...SGLANG, readinessProbe: probe({ failureThreshold: 2 }) }, { until: '155s' });
    expect(lives.changes.map(({ what, seconds }) => `${what} ${seconds}`)).toEqual(['unready 111', 'ready 160']);
  });
});

it.each([
  ['restartTime', '5s', 35],
  ['the time that it takes to load', '2m', 125],
])('a crashed pod is back after %s', async (_, startupTime, seconds) => {
  const container = { readinessProbe: probe({ periodSeconds: 1 }) };
  const events = [{ at: '5s', do: 'crash' }];
  const lives = await livesOf([deployment('llm', 1, { container })], { ...loadsIn(startupTime), events });
  expect(timesOf(lives, 'ready')).toBe(`llm-0 at ${seconds}`);
});

describe('a deleted pod serves', () => {
  it.each([
    ['not at all on vLLM', {}, undefined, 0],
    ['while its hook sleeps', preStop(12), undefined, 12],
    ['while a command sleeps', hook('/bin/sleep', '15'), undefined, 15],
    [
      'while a script sleeps',
      { ...hook('sh', '-c', 'echo bye; sleep $WAIT && sleep 1m'), ...variable('WAIT', '5') },
      90,
      65,
    ],
    ['for --shutdown-timeout after that', { ...preStop(5), ...vllm('--shutdown-timeout=20') }, undefined, 25],
    ['until the grace period ends', { ...preStop(5), ...vllm('--shutdown-timeout', '600') }, 45, 45],
    ['no longer for a hook that outlasts that', hook('sleep', '100'), undefined, 30],
    ['while a shell with options sleeps', hook('/usr/bin/env', 'bash', '-e', '-c', 'sleep 9'), undefined, 9],
    ['while Python sleeps', hook('python3', '-c', 'import time; time.sleep(8)'), undefined, 8],
    ['until SIGKILL behind a pipe', script('bash', `${SERVE} | tee log`), 70, 70],
    ['until SIGKILL behind sh', script('/bin/sh', `cd /tmp && ${SERVE}`), 70, 70],
    ['not at all after exec', script('/bin/sh', `cd /tmp && exec ${SERVE}`), 70, 0],
    ['not at all as the last command of bash', script('bash', `cd /tmp\n${SERVE}\n`), 70, 0],
    ['not at all behind a trap', script('sh', `trap 'kill $!' TERM; ${SERVE} & wait`), 70, 0],
    ['until SIGKILL on SGLang', SGLANG, 120, 120],
    ['unless SGLang is told not to', { ...SGLANG, ...variable('SGL_FORCE_SHUTDOWN', 'true') }, 120, 0],
  ])('%s', async (_, container, terminationGracePeriodSeconds, seconds) => {
    const lives = await livesOf(
      [deployment('llm', 1, { container, pod: { terminationGracePeriodSeconds } })],
      scale(0),
    );
    expect([timesOf(lives, 'ended'), ...lives.warnings]).toEqual([`llm-0 at ${seconds}`]);
  });

  it('as its backend says, or else the assumptions, whatever its manifest says', async () => {
    const objects = [deployment('llm', 1, { container: preStop(12) })];
    const assumed = { ...scale(0), assumptions: { terminationGrace: '5s' } };
    expect(timesOf(await livesOf(objects, assumed), 'ended')).toBe('llm-0 at 5');
    const own = loadsIn('0s', { terminationGrace: '1m' });
    expect(timesOf(await livesOf(objects, { ...assumed, ...own }), 'ended')).toBe('llm-0 at 60');
  });

  const graph = [backend('worker', 2), { name: 'llama', pods: 2, server: 'dynamo', workers: 'worker' }];
  it.each([
    ['vllm', 2, 'llama-0', true],
    ['nim-2', 2, 'llama-0', true],
    ['sglang', 2, 'llama-0', false],
    ['nim-1', 2, 'llama-0', false],
    ['vllm', 1, 'llama-0', false],
    ['dynamo', 2, 'worker-0', false],
    ['dynamo', 2, 'llama-0', true],
  ])('as %s does in the short form of version %i: %s', async (server, version, pod, cuts) => {
    const { summary, notices } = await runSketch({
      ...{ version, duration: '30s', analyzer: 'none', load: [load({ rate: 5, outputTokens: 1200 })] },
      backends: server === 'dynamo' ? graph : [backend('llama', 2, { server })],
      events: [{ at: '20s', do: 'replace', pod }],
    });
    expect(summary.failed > 0).toBe(cuts);
    expect(notices.some(({ message }) => message.includes('serve on'))).toBe(version === 1);
  });
});

describe('what cannot be followed', () => {
  const objects = (container) => [deployment('llm', 1, { container }), service('llm'), route('chat', 'llm')];

  it.each([
    [{ readinessProbe: probe({}, '/healthz') }, 'readinessProbe'],
    [{ livenessProbe: probe({}, '/health_generate') }, 'livenessProbe'],
    [{ livenessProbe: exec('python3', 'check.py') }, 'livenessProbe'],
    [hook('sh', '-c', 'sleep 5; ./drain.sh'), 'preStop'],
    [{ lifecycle: { preStop: { httpGet: { path: '/drain', port: 8000 } } } }, 'preStop.httpGet'],
    [hook('sleep 20'), 'preStop'],
    [preStop(31), 'preStop.sleep.seconds'],
    [{ livenessProbe: probe({ successThreshold: 2 }) }, 'successThreshold'],
    [vllm('--shutdown-timeout=1m'), '--shutdown-timeout'],
  ])('is named: %j', (container, name) => {
    expect(warningsOn(objects(container))).toEqual([expect.stringMatching(`^not-modelled Deployment llm .*${name}`)]);
  });

  it.each([
    [{ rollingUpdate: { maxSurge: '0%', maxUnavailable: 0 } }, 'rollingUpdate.maxUnavailable=0'],
    [{ type: 'Recreate', rollingUpdate: { maxSurge: 1 } }, 'rollingUpdate={"maxSurge":1}'],
  ])('is named: the strategy %j', (strategy, subject) => {
    const all = [deployment('llm', 1, { spec: { strategy } }), service('llm'), route('chat', 'llm')];
    expect(warningsOn(all)).toEqual([`not-modelled Deployment llm spec.strategy.${subject}`]);
  });

  it('is refused where a cluster would refuse it', () => {
    expect(() => warningsOn(objects({ readinessProbe: probe({ periodSeconds: '10s' }) }))).toThrow(
      /m.yaml:\d+.*readinessProbe.periodSeconds: expected a number, got "10s"/,
    );
  });
});
