// The package's main file would add its Japanese tables to every start.
declare module 'encoding-japanese/src/encoding-detect.js' {
  export function isUTF16LE(bytes: ArrayLike<number>): boolean;
  export function isUTF16BE(bytes: ArrayLike<number>): boolean;
}
