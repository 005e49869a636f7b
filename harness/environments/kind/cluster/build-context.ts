import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isChunk, readReached } from '../../../../platform/installation.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';

/** The files of our image. They are read once, so that a build beside us cannot part the tag from the content. */
export class BuildContext {
  readonly image: string;
  private readonly files = new Map<string, string>();

  constructor(
    packageRoot: string,
    readonly baseImage: string,
  ) {
    const read = (path: string) => readFileSync(join(packageRoot, path), 'utf8');
    const dist = join(packageRoot, 'dist');
    const entries = readdirSync(dist).filter((name) => name.endsWith('.js') && !isChunk(name));
    if (!entries.includes('pod.js')) throw new EnvironmentError('dist/pod.js is missing: run npm run build');
    for (const [name, text] of readReached(dist, entries)) this.files.set(`dist/${name}`, text);
    this.files.set('package.json', read('package.json')).set('Dockerfile', read('deploy/Dockerfile'));

    const hash = createHash('sha256').update(baseImage);
    for (const [path, text] of this.files) hash.update(`\0${path}\0`).update(text);
    this.image = `weighbridge:${hash.digest('hex').slice(0, 16)}`;
  }

  writeTo(folder: string): void {
    for (const [path, text] of this.files) {
      const target = join(folder, path);
      // The image runs as another user, whatever this one's umask.
      mkdirSync(dirname(target), { recursive: true });
      chmodSync(dirname(target), 0o755);
      writeFileSync(target, text);
      chmodSync(target, 0o755);
    }
  }
}
