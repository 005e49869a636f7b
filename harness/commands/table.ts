import type { CommandModule } from './command.ts';

export const COMMANDS: readonly { name: string; summary: string; load: () => Promise<CommandModule> }[] = [
  { name: 'init', summary: 'write a starter scenario, from your manifests if given', load: () => import('./init.ts') },
  { name: 'run', summary: 'run scenarios and check what they expect', load: () => import('./run.ts') },
  { name: 'validate', summary: 'find the mistakes in scenarios and manifests', load: () => import('./validate.ts') },
  { name: 'capture', summary: 'take a dump from a cluster, with reads only', load: () => import('./capture.ts') },
  { name: 'inspect', summary: 'explain the weights in a cluster dump', load: () => import('./inspect.ts') },
  { name: 'reproduce', summary: 'turn a cluster dump into a scenario', load: () => import('./reproduce.ts') },
  { name: 'tune', summary: 'compare capacity-reduction settings and recommend one', load: () => import('./tune.ts') },
  { name: 'explore', summary: 'search for a scenario that breaks an invariant', load: () => import('./explore.ts') },
  { name: 'merge', summary: 'join the shards of run, explore or tune', load: () => import('./merge.ts') },
  { name: 'calibrate', summary: 'fit a pod profile to your own benchmark', load: () => import('./calibrate.ts') },
  { name: 'mock', summary: 'serve a mock model server or GPU exporter', load: () => import('./mock.ts') },
  { name: 'analyzer', summary: 'run the analyzer as a controller of a cluster', load: () => import('./analyzer.ts') },
  { name: 'schema', summary: 'print the JSON Schema of scenarios, for editors', load: () => import('./schema.ts') },
];
