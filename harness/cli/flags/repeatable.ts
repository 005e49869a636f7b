/** Gathers the values of an option that may be given several times. */
export const collect = (value: string, earlier: readonly string[] = []) => [...earlier, value];
