import * as z from 'zod';
import { LIMITS } from '../../model/limits.ts';
import { backendName } from '../declaration.ts';
import { defineEvent } from './event.ts';

export const scale = defineEvent({
  description: 'The backend now has this many pods.',
  fields: { backend: backendName, pods: z.int().min(0).max(LIMITS.pods).describe('How many pods it now has.') },
  effects: ({ backend, pods }) => ({ resize: { backend, pods } }),
  async start({ backend, pods }, { fleet, overlaps }) {
    const deployment = fleet.deployment(backend);
    const before = deployment.replicas;
    await deployment.scale(pods);
    return overlaps.add(`pods ${backend}`, () => deployment.scale(before));
  },
});
