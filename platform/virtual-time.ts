import { setImmediate } from 'node:timers/promises';
import type { Clock, Task } from './clock.ts';
import { Heap } from './heap.ts';

/** The order of work at one instant. */
const PHASES = ['events', 'scrapes', 'analyzer', 'ingress', 'checks'] as const;
export type Phase = (typeof PHASES)[number];

/** The event loop gets a turn this often, so that a signal is heard in a long run. */
const MOVES_PER_TURN = 16;

interface Appointment {
  task: Task | undefined;
}

/** Time that moves only from one task to the next, and stands still while a task awaits. It starts at 0. */
export class VirtualTime {
  private currentMs = 0;
  private moves = 0;
  private readonly agendas = PHASES.map(() => new Heap<Appointment>());

  clock(phase: Phase): Clock {
    const agenda = this.agendas[PHASES.indexOf(phase)] as Heap<Appointment>;
    return {
      nowMs: () => this.currentMs,
      at: (timeMs, task) => {
        const appointment: Appointment = { task };
        agenda.push(Math.max(timeMs, this.currentMs), appointment);
        return () => {
          appointment.task = undefined;
        };
      },
    };
  }

  /** Runs every task due up to and at `endMs`. `beforeMoving` lets other work catch up before time moves on. */
  async runUntil(endMs: number, beforeMoving: (toMs: number) => void = () => {}): Promise<void> {
    for (;;) {
      const agenda = this.agendas.reduce((soonest, next) => (next.lowestKey < soonest.lowestKey ? next : soonest));
      const nextMs = Math.min(agenda.lowestKey, endMs);
      if (nextMs === Infinity) return;
      if (nextMs > this.currentMs) {
        beforeMoving(nextMs);
        this.currentMs = nextMs;
        if (++this.moves % MOVES_PER_TURN === 0) await setImmediate();
        // Catching up may have added a task that comes first.
        continue;
      }
      if (agenda.lowestKey > endMs) return;
      const pending = agenda.pop()?.task?.();
      if (pending) await pending;
    }
  }
}
