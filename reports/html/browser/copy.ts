/** Copies the command before the button, which says so until it loses the focus. */
export async function copyCommand(button: Element): Promise<void> {
  const command = button.previousElementSibling as Element;
  // A page that is opened from a file may be denied the clipboard. The command is then left selected.
  getSelection()?.selectAllChildren(command);
  button.textContent = await navigator.clipboard.writeText(command.textContent ?? '').then(
    () => 'Copied',
    () => 'Selected',
  );
  button.addEventListener('blur', () => button.replaceChildren('Copy'), { once: true });
}
