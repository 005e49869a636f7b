const input = document.querySelector<HTMLInputElement>('input.filter');

/** Its folder, verdict and name. The rest of its row would make "pass" match a scenario that failed. */
function searchTextOf(entry: Element): string {
  const folder = entry.closest('.folder')?.firstElementChild;
  const parts = [folder, ...entry.querySelectorAll(':scope > summary > :is(.badge, b)')];
  return parts.map((part) => part?.textContent?.toLowerCase()).join(' ');
}

function applyFilter(text: string): void {
  const words = text.toLowerCase().split(/\s+/);
  const entries = [...document.querySelectorAll<HTMLElement>('details.entry')];
  for (const entry of entries) entry.hidden = !words.every((word) => searchTextOf(entry).includes(word));
  for (const folder of document.querySelectorAll<HTMLElement>('.folder')) {
    folder.hidden = !folder.querySelector('.entry:not([hidden])');
  }
  const matches = entries.filter(({ hidden }) => !hidden).length;
  document.querySelector('output.matches')?.replaceChildren(text ? `${matches} of ${entries.length} match` : '');
}

export function clearFilter(): void {
  if (!input) return;
  input.value = '';
  applyFilter('');
}

input?.addEventListener('input', () => applyFilter(input.value));
