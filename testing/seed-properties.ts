import fc from 'fast-check';

// A failure must repeat, so the seed is fixed. PROPERTY_SEED tries other cases.
fc.configureGlobal({ seed: Number(process.env.PROPERTY_SEED ?? 1) });
