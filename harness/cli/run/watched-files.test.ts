import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { WatchedFiles } from './watch.ts';

function watching() {
  const folder = folderWith({ main: '', part: 'old' });
  const [main, part] = [join(folder, 'main'), join(folder, 'part')];
  const watched = new WatchedFiles(
    () => [main],
    () => [part],
  );
  watched.takeChanges();
  return { watched, main, part };
}

test('waits until a save that moves the file away and writes it in pieces is over', () => {
  const { watched, main, part } = watching();
  const steps = [
    () => {},
    () => renameSync(part, `${part}~`),
    () => writeFileSync(part, 'n'),
    () => writeFileSync(part, 'new'),
    () => rmSync(`${part}~`),
  ];
  const looks = steps.map((step) => {
    step();
    return watched.hasSettledChange();
  });
  expect(looks).toEqual([false, false, false, false, true]);
  expect(watched.takeChanges()).toEqual({ files: [part], affected: [main] });
  expect([watched.hasSettledChange(), watched.hasSettledChange()]).toEqual([false, false]);
});

test('sees a file of the same size that is renamed into place', () => {
  const { watched, main, part } = watching();
  writeFileSync(`${part}.tmp`, 'new');
  renameSync(`${part}.tmp`, part);
  expect(watched.takeChanges().affected).toEqual([main]);
});
