import * as z from 'zod';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { isObject } from '../../../platform/json.ts';
import { routeId } from '../../../platform/routes.ts';
import { routeName } from '../declaration.ts';
import { defineEvent, liveRoute, patchRoute } from './event.ts';

// Read as a YAML map, the text would lose what it is there to test, such as 33.0 against 33.
export const annotationText = z.string({
  error: ({ input }) =>
    isObject(input) ? `expected text, got a map; put the JSON in single quotes: '{...}'` : undefined,
});

export const setAnnotation = defineEvent({
  description: "Puts raw text in a route's weights annotation.",
  fields: {
    route: routeName,
    value: annotationText.nullable().describe('The text, or `null` to remove the annotation.'),
    recorded: z
      .boolean()
      .optional()
      .describe("With `true`, it is a cluster's own write, and happens only while the scenario is `pinned`."),
  },
  async start({ route, value }, stage) {
    const write = (text: string | null) =>
      patchRoute(stage, route, () => ({ metadata: { annotations: { [WEIGHTS_ANNOTATION]: text } } }));
    const before = liveRoute(stage, route)?.metadata.annotations?.[WEIGHTS_ANNOTATION] ?? null;
    const undo = stage.overlaps.add(`annotation ${routeId(route)}`, () => write(before));
    await write(value);
    return undo;
  },
});
