import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Heap } from './heap.ts';

test('agrees with a stably sorted list', () => {
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat(8), { freq: 3 }), { maxLength: 200, size: 'max' }), (keys) => {
      const heap = new Heap();
      const list = [];
      for (const [item, key] of keys.entries()) {
        if (key === null) expect(heap.pop()).toBe(list.shift()?.item);
        else {
          heap.push(key, item);
          list.push({ key, item });
          list.sort((a, b) => a.key - b.key);
        }
        expect([heap.size, heap.lowestKey]).toEqual([list.length, list[0]?.key ?? Infinity]);
      }
    }),
  );
});
