import { replying } from '../threads/reply.ts';
import { tryCase } from './trial.ts';

export default replying(tryCase);
