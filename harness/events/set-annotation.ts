import * as z from 'zod';
import { WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { defineEvent } from './event.ts';
import { liveRoute } from './live-route.ts';

export const setAnnotation = defineEvent({
  fields: { route: z.string(), value: z.string().nullable() },
  async start({ route, value }, stage) {
    const write = (text: string | null) =>
      stage.cluster.patch(liveRoute(stage, route), { metadata: { annotations: { [WEIGHTS_ANNOTATION]: text } } });
    const before = liveRoute(stage, route).metadata.annotations?.[WEIGHTS_ANNOTATION] ?? null;
    await write(value);
    return () => write(before);
  },
});
