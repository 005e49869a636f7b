export const MIB = 1024 * 1024;

/** They keep a dump within what Node's default heap holds. */
export const DUMP_LIMITS = {
  /** Of all files together, once unpacked. */
  bytes: 256 * MIB,
  /** Of one YAML document with aliases or braces, which pack more values into a byte. */
  denseYamlBytes: 32 * MIB,
  /** In one document. */
  values: 15_000_000,
  depth: 100,
  /** How many times its own size a YAML document may grow by aliases. */
  aliasGrowth: 10,
} as const;

export const TOO_DEEP = `is nested deeper than the limit of ${DUMP_LIMITS.depth} levels`;
export const TOO_MANY_VALUES = `has more than the limit of ${DUMP_LIMITS.values / 1e6} million values in one document`;
