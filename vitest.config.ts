import { availableParallelism } from 'node:os';
import { defineConfig, type TestUserConfig } from 'vitest/config';

// Many tests fail a scenario on purpose, and compare what is printed.
const ENV = { GITHUB_ACTIONS: '', GITHUB_WORKSPACE: '' };

const project = (name: string, include: string, { exclude = [], ...options }: TestUserConfig = {}) => ({
  test: {
    name,
    include: [include],
    exclude: ['**/node_modules/**', ...exclude],
    setupFiles: ['./testing/set-up-file.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 20_000 } },
    env: ENV,
    ...options,
  },
});

/** Loading the source and warming it up cost more than most files' tests, so the files of a worker share a process. */
const SHARED_PROCESS: TestUserConfig = {
  isolate: false,
  restoreMocks: true,
  unstubEnvs: true,
  unstubGlobals: true,
  // As in harness/cli/executable.ts: this V8 spends more on optimising than short runs get back.
  execArgv: process.versions.v8.startsWith('11.3.')
    ? ['--interrupt-budget=250000', '--no-turbo-loop-peeling', '--no-turbo-inline-array-builtins']
    : [],
  // Each Node that a test starts would first parse these certificates.
  env: { ...ENV, NODE_EXTRA_CA_CERTS: '' },
};

export default defineConfig(({ mode }) => ({
  test: {
    // Vitest would leave one core idle, which is half of a small CI machine.
    maxWorkers: availableParallelism(),
    projects: [
      project('unit', '**/*.test.ts', {
        ...SHARED_PROCESS,
        exclude: ['**/*.{slow,reference,vllm,kind,package,browser,render}.test.ts'],
      }),
      project('slow', '**/*.slow.test.ts', { ...SHARED_PROCESS, testTimeout: 600_000 }),
      project('reference', '**/*.reference.test.ts'),
      project('render', '**/*.render.test.ts', SHARED_PROCESS),
      project('browser', '**/*.browser.test.ts'),
      project('firefox', '**/*.browser.test.ts', { env: { ...ENV, TESTED_BROWSER: 'firefox' } }),
      project('package', '**/*.package.test.ts', { testTimeout: 300_000, hookTimeout: 600_000 }),
      project('vllm', '**/*.vllm.test.ts', {
        // In real time, like those on kind.
        fileParallelism: false,
        sequence: { groupOrder: 2 },
        testTimeout: 600_000,
        hookTimeout: 600_000,
      }),
      project('kind', '**/*.kind.test.ts', {
        // Vitest's own --exclude does not reach projects.
        exclude: mode === 'without-reference' ? ['**/*.reference.kind.test.ts'] : [],
        globalSetup: ['./testing/kind/keep-cluster.ts'],
        // These tests measure real time, and must not compete for the processor.
        fileParallelism: false,
        sequence: { groupOrder: 1 },
        testTimeout: 600_000,
        hookTimeout: 600_000,
      }),
    ],
  },
}));
