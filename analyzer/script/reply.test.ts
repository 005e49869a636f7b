import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damaged, runs, withJunk } from '../../testing/damage.ts';
import { readReply, readScriptWeights } from './reply.ts';

const POOLS = [['10.0.0.1', 'fd00::1'], ['10.0.0.2']];
const REPLY = {
  status: 'success',
  message: 'ok',
  weights: { '10.0.0.1': 1.5, 'fd00::1': '2', '10.0.0.2': 3 },
  state: {},
};

function weightsIn(stdout) {
  const reply = readReply({ stdout, stderr: '', exitCode: 0 }, 1000);
  return typeof reply === 'string' ? reply : readScriptWeights(reply.weights, POOLS);
}

test('a damaged reply gives sound weights for members, or a cause', () => {
  expect([...weightsIn(JSON.stringify(REPLY)).values()]).toEqual([1.5, 2, 3]);
  const reshaped = withJunk(REPLY).map((value) => JSON.stringify(value) ?? '');
  fc.assert(
    fc.property(fc.oneof(damaged(JSON.stringify(REPLY)), reshaped), (stdout) => {
      const weights = weightsIn(stdout);
      if (typeof weights === 'string') return weights !== '';
      const isSound = ([address, weight]) => POOLS.flat().includes(address) && weight >= 0 && weight < Infinity;
      return [...weights].every(isSound) && Math.max(...weights.values()) > 0;
    }),
    runs(500),
  );
});
