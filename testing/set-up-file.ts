import fc from 'fast-check';
import { afterAll, vi } from 'vitest';

// A failure must repeat, so the seed is fixed. PROPERTY_SEED tries other cases.
fc.configureGlobal({ seed: Number(process.env.PROPERTY_SEED ?? 1) });

// Vitest undoes stubs only as a test starts, which is too late for the imports and hooks of a process's next file.
afterAll(() => void vi.unstubAllEnvs().unstubAllGlobals().useRealTimers());
