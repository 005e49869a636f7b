declare module 'jstat' {
  const jStat: {
    mean(values: readonly number[]): number;
    stdev(values: readonly number[], isSample: boolean): number;
    studentt: { inv(probability: number, degreesOfFreedom: number): number };
  };
  export default jStat;
}
