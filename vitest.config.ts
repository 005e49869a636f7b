import { defineConfig } from 'vitest/config';

const project = (name: string, include: string, exclude: string[] = []) => ({
  test: {
    name,
    include: [include],
    exclude: ['**/node_modules/**', ...exclude],
    setupFiles: ['./testing/seed-properties.ts'],
    testTimeout: 120_000,
  },
});

export default defineConfig({
  test: {
    projects: [
      project('unit', '**/*.test.ts', ['**/*.reference.test.ts', '**/*.kind.test.ts']),
      project('reference', '**/*.reference.test.ts'),
      project('kind', '**/*.kind.test.ts'),
    ],
  },
});
