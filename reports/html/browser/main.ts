import { TimelineView } from './timeline-view.ts';

const filter = document.querySelector<HTMLInputElement>('input.filter');

/** Its folder, verdict and name. The rest of its row would make "pass" match a scenario that failed. */
function searchTextOf(entry: Element): string {
  const folder = entry.closest('.folder')?.firstElementChild;
  const parts = [folder, ...entry.querySelectorAll(':scope > summary > :is(.badge, b)')];
  return parts.map((part) => part?.textContent?.toLowerCase()).join(' ');
}

function applyFilter(text: string): void {
  if (filter) filter.value = text;
  const words = text.toLowerCase().split(/\s+/);
  const entries = [...document.querySelectorAll<HTMLElement>('details.entry')];
  for (const entry of entries) entry.hidden = !words.every((word) => searchTextOf(entry).includes(word));
  for (const folder of document.querySelectorAll<HTMLElement>('.folder')) {
    folder.hidden = !folder.querySelector('.entry:not([hidden])');
  }
  const matches = entries.filter(({ hidden }) => !hidden).length;
  document.querySelector('output.matches')?.replaceChildren(text ? `${matches} of ${entries.length} match` : '');
}

filter?.addEventListener('input', () => applyFilter(filter.value));

const views = new Map<Element, TimelineView>();

function viewOf(root: HTMLElement): TimelineView {
  const view = views.get(root) ?? new TimelineView(root, JSON.parse(root.querySelector('script')?.text ?? ''));
  views.set(root, view);
  return view;
}

/** Opens the scenario that the address names and moves the focus there, or for a check, to its moment. */
function follow(hash: string): void {
  const target = document.getElementById(hash.slice(1));
  const entry = target?.closest<HTMLDetailsElement>('details.entry');
  if (!target || !entry) return;
  if (entry.hidden) applyFilter('');
  entry.open = true;
  const { run, check } = target.dataset;
  const timelines = [...entry.querySelectorAll<HTMLElement>('.timeline')];
  // Only a scenario that ran several times names its runs.
  const root = timelines.find(({ dataset }) => dataset.run === run) ?? timelines[0];
  if (root && check) {
    root.closest('details')?.setAttribute('open', '');
    viewOf(root).showCheck(Number(check));
  } else {
    target.querySelector<HTMLElement>('summary, a')?.focus({ preventScroll: true });
    target.scrollIntoView();
  }
}

const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) if (isIntersecting) viewOf(target as HTMLElement);
  },
  { rootMargin: '600px' },
);
for (const root of document.querySelectorAll('.timeline')) watcher.observe(root);

/** Copies the command before the button, which says so until it loses the focus. */
async function copyCommand(button: Element): Promise<void> {
  const command = button.previousElementSibling as Element;
  // A page that is opened from a file may be denied the clipboard. The command is then left selected.
  getSelection()?.selectAllChildren(command);
  button.textContent = await navigator.clipboard.writeText(command.textContent ?? '').then(
    () => 'Copied',
    () => 'Selected',
  );
  button.addEventListener('blur', () => button.replaceChildren('Copy'), { once: true });
}

addEventListener('beforeprint', () => {
  applyFilter('');
  const closed = document.querySelectorAll<HTMLDetailsElement>('details:not([open])');
  for (const details of closed) details.open = true;
  for (const root of document.querySelectorAll<HTMLElement>('.timeline')) viewOf(root);
  addEventListener(
    'afterprint',
    () => {
      for (const details of closed) details.open = false;
    },
    { once: true },
  );
});

document.addEventListener('click', (event) => {
  if (event.target instanceof Element && event.target.matches('.copy')) void copyCommand(event.target);
  const link = event.target instanceof Element ? event.target.closest('a') : null;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, '', link.hash);
  follow(link.hash);
});
addEventListener('hashchange', () => follow(location.hash));
addEventListener('load', () => follow(location.hash));
