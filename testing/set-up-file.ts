import { syncBuiltinESMExports } from 'node:module';
import fc from 'fast-check';
import { afterAll, vi } from 'vitest';

// A failure must repeat, so the seed is fixed. PROPERTY_SEED tries other cases.
fc.configureGlobal({ seed: Number(process.env.PROPERTY_SEED ?? 1) });

// The process goes on to another file.
afterAll(() => {
  // Vitest undoes stubs only as a test starts, which is too late for that file's imports and hooks.
  vi.unstubAllEnvs().unstubAllGlobals().useRealTimers();
  // The named exports of Node's modules may still hold what msw or a spy put there.
  syncBuiltinESMExports();
});
