import { sep } from 'node:path';
import { refusal, UsageError } from '../../../platform/problems.ts';
import { renderedForPods } from '../../input/scenario/manifests/render.ts';
import { bundleFiles, starterFiles } from './bundle.ts';
import { type Files, newKey, type Order, PART_PREFIX, pack } from './protocol.ts';

const MIB = 2 ** 20;
/** A Secret holds 1 MiB at most. */
const PART_BYTES = 1_000_000;
const MAX_BYTES = 32 * MIB;
/** Folders that a volume must not hide, because the image's programs need them. */
const IMAGE_FOLDER = /^(\/(dev|etc|opt|proc|run|sys|var)|(\/usr(\/local)?)?(\/(s?bin|lib(64)?|share))?)$/;

/** Commands to run side by side, as if on this machine. */
export interface Work extends Omit<Order, 'key'> {
  /** By absolute path. */
  readonly inputs: Files;
}

export interface Payload {
  readonly key: string;
  /** What each Secret holds. */
  readonly secrets: readonly Files[];
  /** Where a pod needs empty folders, so that each file can have the path that it has here. */
  readonly mountPoints: readonly string[];
}

export function payloadOf({ inputs, ...order }: Work): Payload {
  if (sep !== '/') throw new UsageError('--context gives the pods the paths of this machine; on Windows, use WSL');
  const files = new Map([...bundleFiles(), ...renderedForPods(), ...inputs]);
  const mountPoints = mountPointsFor([...files.keys()], [order.workingFolder, ...order.folders]);
  const key = newKey();
  const packed = pack<Order>({ header: { ...order, key }, files });
  if (packed.length > MAX_BYTES) {
    const size = `${Math.ceil(packed.length / MIB)} MiB when compressed`;
    throw new UsageError(`--context carries ${MAX_BYTES / MIB} MiB at most, and these files come to ${size}`);
  }
  const parts = Array.from({ length: Math.ceil(packed.length / PART_BYTES) }, (_, index): Files => {
    const name = `${PART_PREFIX}${String(index).padStart(3, '0')}`;
    return new Map([[name, packed.subarray(index * PART_BYTES, (index + 1) * PART_BYTES)]]);
  });
  return { key, secrets: [starterFiles(), ...parts], mountPoints };
}

/** As high as possible, since a folder of the image on the way, such as /root, may be closed to the pod's user. */
export function mountPointsFor(paths: readonly string[], folders: readonly string[]): string[] {
  const points = new Set(['/tmp', ...folders.map((folder) => highestFreeFolder(folder.split('/')))]);
  for (const file of paths) {
    const point = highestFreeFolder(file.split('/').slice(0, -1));
    const message = 'lies directly in a system folder, where --context cannot put it in a pod; move it';
    if (!point) throw refusal(file, message);
    points.add(point);
  }
  return [...points].filter((point) => point !== undefined).sort();
}

function highestFreeFolder(names: readonly string[]): string | undefined {
  const folders = names.map((_, depth) => names.slice(0, depth + 1).join('/'));
  return folders.find((folder) => folder !== '/' && !IMAGE_FOLDER.test(folder));
}
