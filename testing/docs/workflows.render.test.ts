import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../platform/installation.ts';
import { folderWith, weighbridge } from '../cli/command-line.ts';
import { PAGES } from './pages.ts';
import { SMALL_SCENARIO } from './readers-files.ts';
import { argumentsOf, enterFolderWith, shell } from './terminal.ts';

const SHIPPED = readFileSync(packagePath('docs/weighbridge-diff.yml'), 'utf8');
const { steps } = parse(SHIPPED).jobs.diff;

test('actionlint, with shellcheck, finds no fault in any workflow of the manual', () => {
  const lint = (input) => spawnSync('actionlint', ['-'], { input, encoding: 'utf8' });
  const others = PAGES.flatMap(({ snippets }) => snippets).filter(({ text }) => /^jobs:/m.test(text));
  for (const text of [
    SHIPPED,
    readFileSync(packagePath('docs/weighbridge-shards.yml'), 'utf8'),
    ...others.map((snippet) => snippet.text),
  ])
    expect(lint(text)).toMatchObject({ status: 0, stdout: '' });
  expect(lint(SHIPPED.replace('"$MARKER"', '$MARKER')).stdout).toContain('shellcheck');
});

test('what the base branch has gained since the pull request began is not held against it', async () => {
  enterFolderWith({ 'scenarios/a.yaml': SMALL_SCENARIO });
  const git = (line) => shell(`git -c user.name=a -c user.email=a@example.com ${line} --quiet`);
  git('init --initial-branch main');
  shell('git add --all');
  git('commit --message a');
  git('checkout -b change');
  git('commit --allow-empty --message b');
  git('checkout main');
  writeFileSync('scenarios/a.yaml', `${SMALL_SCENARIO}seed: 9\n`);
  git('commit --all --message c');
  git('merge --no-ff --no-edit change');
  const { run } = steps.find((step) => step.run?.includes(' diff '));
  const { code, stdout } = await weighbridge(...argumentsOf(run.replace('npx ', '')));
  expect([code, stdout]).toEqual([0, expect.stringContaining('no input changed')]);
});

test('the real gh makes one comment and then renews it, and leaves all others alone', async () => {
  const MARKER = '<!-- weighbridge diff: Weighbridge, diff -->';
  const others = [
    { id: 1, user: { login: 'someone' }, body: `${MARKER}\nA copy.` },
    { id: 2, user: { login: 'github-actions[bot]' }, body: "Another job's." },
  ];
  const comments = structuredClone(others);
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'https://api.github.com');
    if (request.method === 'POST') comments.push({ id: 3, user: others[1].user, ...(await json(request)) });
    if (request.method === 'PATCH') Object.assign(comments[Number(pathname.split('/').pop()) - 1], await json(request));
    // A page holds one comment.
    const page = Number(searchParams.get('page') ?? 1);
    const link = page < comments.length ? `<https://api.github.com${pathname}?page=${page + 1}>; rel="next"` : '';
    response.writeHead(200, { 'content-type': 'application/json', link }).end(JSON.stringify([comments[page - 1]]));
  });
  const cwd = folderWith({ 'results/summary.md': '## First `$(date)`\n' });
  await once(server.listen(join(cwd, 'api.sock')), 'listening');
  onTestFinished(() => void server.close());
  // With this, gh sends everything to the socket.
  writeFileSync(join(cwd, 'config.yml'), `version: "1"\nhttp_unix_socket: ${join(cwd, 'api.sock')}\n`);
  const env = {
    ...{
      PATH: process.env.PATH,
      HOME: cwd,
      GH_CONFIG_DIR: cwd,
      GH_NO_UPDATE_NOTIFIER: '1',
      DO_NOT_TRACK: '1',
      GH_TOKEN: 'a',
    },
    ...{ RUNNER_TEMP: cwd, ISSUES: 'repos/a/b/issues', NUMBER: '7', MARKER },
  };
  const { run } = steps.find(({ name }) => name === 'Comment');
  const comment = () => promisify(execFile)('bash', ['-eo', 'pipefail', '-c', run], { cwd, env });

  await comment();
  expect(comments).toMatchObject([...others, { body: `${MARKER}\n\n## First \`$(date)\`\n` }]);
  rmSync(join(cwd, 'results/summary.md'));
  await comment();
  expect(comments).toMatchObject([...others, { body: expect.stringContaining('could not run') }]);
});
