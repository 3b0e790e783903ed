// A key works the control that names it in aria-keyshortcuts.
document.addEventListener("keydown", (event) => {
  // A key that is held down must not label a run of traces unseen.
  if (event.repeat || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = document.querySelector(`[aria-keyshortcuts~="${CSS.escape(event.key)}" i]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea")) control.focus();
  else control.click();
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
