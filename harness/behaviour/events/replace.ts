import * as z from 'zod';
import { withTraits } from '../../../platform/fields.ts';
import { defineEvent, podTarget } from './event.ts';

export const replace = defineEvent({
  description:
    'A new pod takes the same name here, with a new identity and address. With `until`, it is created only then.',
  fields: {
    ...podTarget,
    reuseAddress: withTraits(z.boolean().default(false).describe("Whether the new pod takes the old one's address."), {
      simOnly: (isReused) => isReused && "kind cannot choose a pod's address",
    }),
  },
  start: (event, { fleet }, lasts) => fleet.replace(event, event.reuseAddress, lasts),
});
