import { expect, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { packagePath } from '../../../platform/installation.ts';
import { bundleFiles } from './bundle.ts';
import { mountPointsFor } from './payload.ts';

test("volumes hide none of the image's programs", () => {
  const files = ['/root/a/chat.yaml', '/root/b.py', '/usr/local/lib/node_modules/weighbridge/dist/pod.js', '/etc/ci/c'];
  const points = ['/Users', '/etc/ci', '/root', '/tmp', '/usr/local/lib/node_modules'];
  expect(mountPointsFor(files, ['/', '/usr', '/Users/ada'])).toEqual(points);
});

test.for(['/chat.yaml', '/etc/chat.yaml', '/usr/local/bin/script.py'])('%s is refused', (file) => {
  expect(() => mountPointsFor([file], [])).toThrow(`${file}: lies directly in a system folder`);
});

test('every package that the bundle loads goes with it', () => {
  const files = bundleFiles();
  const code = [...files].flatMap(([path, bytes]) => (path.startsWith(packagePath('dist')) ? [bytes] : [])).join('\n');
  const isLoaded = (name) =>
    [`from "${name}"`, `import("${name}")`, `url)("${name}")`].some((text) => code.includes(text));
  const loaded = Object.keys(manifest.dependencies).filter(isLoaded);
  expect(loaded).toContain('tinypool');
  expect(loaded.filter((name) => !files.has(packagePath(`node_modules/${name}/package.json`)))).toEqual([]);
});
