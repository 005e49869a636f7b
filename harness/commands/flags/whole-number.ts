import { InvalidArgumentError } from 'commander';

const within = (digits: RegExp, least: number, most: number) => (text: string) => {
  if (digits.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from ${least} to ${most}.`);
};

export const wholeNumber = (least: number, most: number) => within(/^\d+$/, least, most);

/** From 1, with no leading zero. */
export const countUpTo = (most: number) => within(/^[1-9]\d*$/, 1, most);

export const parseSeed = wholeNumber(0, Number.MAX_SAFE_INTEGER);
