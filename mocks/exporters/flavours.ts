import { nim1 } from './flavours/nim-1.ts';
import { nim2 } from './flavours/nim-2.ts';
import { vllm011 } from './flavours/vllm-0.11.ts';
import { vllm014 } from './flavours/vllm-0.14.ts';
import { vllmV0 } from './flavours/vllm-v0.ts';
import type { ServerFlavour } from './server-flavour.ts';

export type { ServerFlavour };

export const SERVER_FLAVOURS = {
  'vllm-v0': vllmV0,
  'vllm-0.11': vllm011,
  'vllm-0.14': vllm014,
  'nim-1': nim1,
  'nim-2': nim2,
} satisfies Record<string, ServerFlavour>;

export type ServerFlavourName = keyof typeof SERVER_FLAVOURS;

/** These never move to a later release, so that a scenario keeps its meaning. */
export const SERVER_ALIASES = { vllm: 'vllm-0.14', nim: 'nim-1' } as const satisfies Record<string, ServerFlavourName>;

/** Every name that a user may give a server. */
export const SERVER_NAMES = { ...SERVER_ALIASES, ...SERVER_FLAVOURS };

export function flavourNamed(name: keyof typeof SERVER_NAMES): ServerFlavourName {
  const aliases: Readonly<Record<string, ServerFlavourName | undefined>> = SERVER_ALIASES;
  return aliases[name] ?? (name as ServerFlavourName);
}
