import { availableParallelism } from 'node:os';
import { defineConfig, type TestUserConfig } from 'vitest/config';

const project = (name: string, include: string, { exclude = [], ...options }: TestUserConfig = {}) => ({
  test: {
    name,
    include: [include],
    exclude: ['**/node_modules/**', ...exclude],
    setupFiles: ['./testing/seed-properties.ts'],
    testTimeout: 120_000,
    // Many tests fail a scenario on purpose, and compare what is printed.
    env: { GITHUB_ACTIONS: '', GITHUB_WORKSPACE: '' },
    ...options,
  },
});

export default defineConfig(({ mode }) => ({
  test: {
    // Vitest would leave one core idle, which is half of a small CI machine.
    maxWorkers: availableParallelism(),
    projects: [
      project('unit', '**/*.test.ts', {
        exclude: ['**/*.reference.test.ts', '**/*.kind.test.ts', '**/*.package.test.ts', '**/*.browser.test.ts'],
      }),
      project('reference', '**/*.reference.test.ts'),
      project('browser', '**/*.browser.test.ts', { hookTimeout: 120_000, expect: { poll: { timeout: 20_000 } } }),
      project('package', '**/*.package.test.ts', { testTimeout: 300_000, hookTimeout: 600_000 }),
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
