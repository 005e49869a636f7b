import { replying } from '../../threads/reply.ts';
import { perform } from './task.ts';

export default replying(perform);
