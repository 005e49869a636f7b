import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { scanTrace } from './trace.ts';

const SECONDS = 'Timestamp,Request tokens,Response tokens\n';

describe('refuses', () => {
  test('more disorder than fits in memory, at the scan', () => {
    const folder = folderWith({ trace: `${SECONDS}${'9,1,1\n'.repeat(1_000_000)}1,1,1\n` });
    expect(() => scanTrace(join(folder, 'trace'))).toThrow('has rows up to 8s out of order');
  });
});
