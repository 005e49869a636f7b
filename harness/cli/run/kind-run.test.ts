import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { machineWith, USER_KUBECONFIG } from '../../../testing/cli/stand-in-programs.ts';

const PASSING = packagePath('harness/cli/commands/fixtures/passing.yaml');
const RUN = ['run', PASSING, '--env', 'kind'];
const fail = (pattern, message) => `${pattern}) echo '${message}' >&2; exit 1 ;;`;
const LOAD_FAILS = fail('load*', 'ERROR: no space left on device');
const container = (bindings, running) =>
  `ps*) echo 0123abcd ;;
   container*) echo '${JSON.stringify([{ HostConfig: { PortBindings: bindings }, State: { Running: running } }])}' ;;`;
const OUR_PORT = { '30700/tcp': [{ HostIp: '127.0.0.1', HostPort: '1' }] };
const clustersIn = (machine, verb) =>
  machine.calls().flatMap((call) => call.match(`kind ${verb} cluster --name (\\S+)`)?.[1] ?? []);

test.each([
  ['neither program', {}, /install Docker.*install kind/],
  ['no kind', { docker: '' }, /and kind\. kind is not on PATH: install kind/],
  ['no engine', { docker: fail('version*', 'Cannot connect'), kind: '' }, /does not answer: start it.*Cannot connect/],
  [
    'no right to the engine',
    { docker: fail('version*', 'permission denied while trying to connect'), kind: '' },
    /docker group/,
  ],
  [
    'little memory and an old kind',
    { docker: `info*) echo '{"MemTotal":1073741824}' ;;`, kind: 'version*) echo kind v0.17.0 go1.19.2 ;;' },
    /1.0 GiB of memory: give.*v0.17.0 is older/,
  ],
])('with %s it exits 3 and says what to do', async (_, programs, advice) => {
  const machine = machineWith(programs);
  expect(await machine.run(...RUN)).toMatchObject({ code: 3, stderr: expect.stringMatching(advice) });
  expect(clustersIn(machine, 'create')).toEqual([]);
});

test("a failure undoes the set-up, and no program is shown the user's kubeconfig", async () => {
  const machine = machineWith({ docker: '', kind: LOAD_FAILS });
  const { code, stderr } = await machine.run(...RUN);
  expect(code).toBe(3);
  expect(stderr).toMatch(/kind: deleting the cluster\nerror: kind load image-archive failed: .*no space left/);
  expect(clustersIn(machine, 'create')).toEqual([expect.stringMatching(/^weighbridge-\d+$/)]);
  expect(clustersIn(machine, 'delete')).toEqual(clustersIn(machine, 'create'));
  expect(readdirSync(`${machine.home}/tmp`)).toEqual(['.keep']);

  for (const call of machine.calls()) expect(call).toContain(`KUBECONFIG=${machine.home}/.cache/weighbridge/`);
  expect(machine.calls().join()).not.toContain('.kube/config');
  expect(readFileSync(`${machine.home}/.kube/config`, 'utf8')).toBe(USER_KUBECONFIG);
});

test.each([
  ['keeps a whole cluster', LOAD_FAILS, []],
  ['deletes a half-made one', fail('create*', 'ERROR: failed to init node'), ['weighbridge']],
  ["leaves another run's alone", fail('create*', 'ERROR: node(s) already exist for a cluster'), []],
])('after a failure, --keep %s', async (_, kind, deleted) => {
  const machine = machineWith({ docker: '', kind });
  expect((await machine.run(...RUN, '--keep')).code).toBe(3);
  expect(clustersIn(machine, 'create')).toEqual(['weighbridge']);
  expect(clustersIn(machine, 'delete')).toEqual(deleted);
});

test.each([
  ['fails to take an image', container(OUR_PORT, true), 'no space left'],
  ['has stopped', container(OUR_PORT, false), 'kind delete cluster --name mine'],
  ["is the user's own", container({}, true), 'was not made by Weighbridge'],
])('an existing cluster that %s is not deleted', async (_, docker, message) => {
  const machine = machineWith({ docker, kind: LOAD_FAILS }, { WEIGHBRIDGE_CLUSTER: 'mine' });
  expect(await machine.run(...RUN)).toMatchObject({ code: 3, stderr: expect.stringContaining(message) });
  expect([...clustersIn(machine, 'create'), ...clustersIn(machine, 'delete')]).toEqual([]);
});

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
] as const)('%s while the cluster starts deletes it, even when sent twice', async (signal, code) => {
  const machine = machineWith({
    docker: 'ps*) if [ -e "$HOME/node" ]; then echo 0123abcd; fi ;;',
    // As with a container that the engine is still creating, the first deletion does nothing.
    kind: `create*) touch "$HOME/node"; sleep 600 ;;
           delete*) sleep 0.2; if [ -e "$HOME/tried" ]; then rm "$HOME/node"; fi; touch "$HOME/tried" ;;`,
  });
  const { child, ended } = machine.start(...RUN);
  await vi.waitUntil(() => existsSync(`${machine.home}/node`), 60_000);
  child.kill(signal);
  await vi.waitUntil(() => clustersIn(machine, 'delete').length > 0, 60_000);
  child.kill(signal);
  expect(await ended).toMatchObject({ code, stderr: expect.stringContaining(`stopped by ${signal}`) });
  expect(existsSync(`${machine.home}/node`)).toBe(false);
  expect(readdirSync(`${machine.home}/tmp`)).toEqual(['.keep']);
});

test('starts nothing when no scenario is for kind', async () => {
  const machine = machineWith({ docker: '', kind: '' });
  const { code, stderr } = await machine.run(...RUN, '--set', 'environments=[sim]');
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('nothing ran') });
  expect(machine.calls()).toEqual([]);
});

test('locates the problems in --analyzer-manifests before anything starts', async () => {
  const folder = folderWith({ 'theirs.yaml': 'apiVersion: v1\nkind: Pod\nmetadata:\n  name: 5\n---\nhello\n' });
  const machine = machineWith({ docker: '', kind: '' });
  const { code, stderr } = await machine.run(...RUN, '--analyzer-manifests', `${folder}/theirs.yaml`);
  expect(code).toBe(2);
  expect(stderr).toMatch(/theirs.yaml:4:9: metadata.name: .*\n.*theirs.yaml:6:1: expected a Kubernetes object/);
  expect(machine.calls()).toEqual([]);
});

test.each([
  ['--keep', '--keep needs --env kind'],
  ['--parallel 2 --analyzer-manifests a.yaml', '--analyzer-manifests and --parallel need --env kind'],
  ['--env kind --parallel 0', 'from 1 to 999'],
  ['--env kind --analyzer-manifests a.yaml --policy round-robin', 'runs no analyzer'],
])('refuses %s', async (flags, message) => {
  const outcome = await weighbridge('run', PASSING, ...flags.split(' '));
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

const ON_ARM = 'version*) echo linux/arm64 ;;\n';
const DIGEST_MISSING = `load*) printf '%s\\n\\n%s\\n' 'ERROR: failed to load image: command "docker exec --privileged -i x ctr --namespace=k8s.io images import --all-platforms --digests -" failed with error: exit status 1' 'Command Output: ctr: content digest sha256:9106d8: not found' >&2; exit 1 ;;`;
const callsOf = (machine, pattern) => machine.calls().flatMap((call) => pattern.exec(call)?.[0] ?? []);

test("images are saved for the engine's own platform, and a failure to load them keeps its cause", async () => {
  const machine = machineWith({
    docker: ON_ARM,
    kind: DIGEST_MISSING.replace('content digest sha256:9106d8: not found', 'disk full'),
  });
  expect((await machine.run(...RUN)).stderr).toMatch(/exit status 1; Command Output: ctr: disk full/);
  expect(callsOf(machine, /docker save.*--output/)).toEqual(['docker save --platform linux/arm64 --output']);
});

test.each([
  'unknown flag: --platform',
  '"--platform" requires API version 1.48, but the Docker daemon API version is 1.47',
])('an engine that says %s saves without it, and the node imports its own platform', async (message) => {
  const docker = `${ON_ARM}${fail('"save --platform"*', message)}\n${fail('container*', 'stop here')}`;
  const machine = machineWith({ docker, kind: DIGEST_MISSING });
  expect((await machine.run(...RUN)).stderr).toContain('stop here');
  expect(callsOf(machine, /save --\w+|images import --\w+/)).toEqual([
    'save --platform',
    'save --output',
    'images import --digests',
  ]);
});

test.each([
  ['there is no Docker', {}, {}],
  ['it poses as Docker', { docker: '-v) echo podman version 5.4.2 ;;' }, {}],
  ["kind's variable names it", { docker: '' }, { KIND_EXPERIMENTAL_PROVIDER: 'podman' }],
])('Podman is used where %s, with full names of images', async (_, programs, variables) => {
  const podman = fail('image*', 'Error: prom/prometheus: image not known');
  const machine = machineWith(
    { ...programs, podman, kind: 'load*) echo "ERROR: $KIND_EXPERIMENTAL_PROVIDER" >&2; exit 1 ;;' },
    variables,
  );
  expect((await machine.run(...RUN)).stderr).toContain('ERROR: podman');
  expect(machine.calls().join('\n')).toMatch(
    /podman save --multi-image-archive .* docker.io\/library\/weighbridge:\w+ docker.io\/prom/,
  );
  expect(callsOf(machine, / docker (?!-v)/)).toEqual([]);
});
