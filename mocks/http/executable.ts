import { InputError, messageOf } from '../../platform/problems.ts';
import { CONFIG_VARIABLE } from './protocol.ts';
import { ROLES } from './roles.ts';

const [role = '', host = '0.0.0.0'] = process.argv.slice(2);
if (!Object.hasOwn(ROLES, role)) {
  console.error(`usage: pod.js ${Object.keys(ROLES).join('|')} [HOST]`);
  process.exit(2);
}

// A container's first process ignores any signal that it does not handle.
let drain: (() => Promise<void>) | undefined;
process.on('SIGINT', () => process.exit(130));
process.on('SIGTERM', async () => {
  await drain?.();
  process.exit(0);
});

try {
  const running = await ROLES[role as keyof typeof ROLES](process.env[CONFIG_VARIABLE], host);
  drain = running.drain;
  console.log(`${role} listens on port ${running.port}`);
} catch (error) {
  console.error(messageOf(error));
  process.exit(error instanceof InputError ? 2 : 3);
}
