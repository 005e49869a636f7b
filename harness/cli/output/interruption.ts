import { STOP_SIGNALS, type StopSignal } from '../../../platform/scratch.ts';

/** The process was asked to stop. */
export class Interruption extends Error {
  constructor(readonly signalName: StopSignal) {
    super(`stopped by ${signalName}`);
  }
}

/**
 * Until the returned function is called, these signals abort the controller instead of ending the process.
 * A repeat changes nothing: under npm one Ctrl-C arrives twice, and it must not cut the cleaning short.
 */
export function abortOnSignals(controller: AbortController): () => void {
  const interrupt = (name: StopSignal) => controller.abort(new Interruption(name));
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  return () => {
    for (const name of STOP_SIGNALS) process.off(name, interrupt);
  };
}
