import { runScenario } from '../harness/run/run-scenario.ts';
import { sketch } from './run-sketch.ts';

export const charted = (changes, options = {}) => runScenario(sketch(changes), { keepsSeries: true, ...options });
export const check = (name, more) => ({ check: name, route: 'chat', min: 0, ...more });
export const momentAt = ({ moments }, seconds) =>
  moments.find(({ atSeconds, untilSeconds }) => atSeconds <= seconds && seconds < untilSeconds);
