import { test } from 'vitest';
import { SLOW_PAGES } from './exceptions.ts';
import { followPage, pagesWithExamples } from './follow-page.ts';

const slowPages = pagesWithExamples.filter(({ path }) => SLOW_PAGES.includes(path));

test.each(slowPages)('$path can be followed from top to bottom', followPage);
