// Keys, tips and small conveniences. Every page also works without them.
{
  const on = (type, selector, act) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) act(element, event);
    });

  function step(elements, by) {
    const place = elements.indexOf(document.activeElement);
    elements[place < 0 ? 0 : place + by]?.focus();
  }

  // The toast's keys come first, then those of the row in focus. No other row's keys work.
  function controlFor(key, target) {
    const all = [...document.querySelectorAll(`[aria-keyshortcuts~="${CSS.escape(key)}" i]`)];
    const free = all.filter((it) => !it.closest("[data-keys]"));
    const scopes = ["#toast", ".failure:focus-within", "[data-keys]:focus-within", "#chosen"];
    return scopes.map((scope) => all.find((it) => it.closest(scope))).find(Boolean) ?? free[0];
  }

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches(".editor")) {
      target.form.requestSubmit();
    }
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input, textarea, select")) {
      if (key === "Escape") target.blur();
      return;
    }
    const chart = target.closest(".chart");
    const control = controlFor(key, target);
    if (key === "j" || key === "k") {
      step([...document.querySelectorAll("[data-row]")], key === "j" ? 1 : -1);
    } else if (chart && (key === "ArrowLeft" || key === "ArrowRight")) {
      step([...chart.querySelectorAll("a")], key === "ArrowRight" ? 1 : -1);
    } else if (control) {
      // A key that is held down must not label a run of traces unseen.
      if (!event.repeat) control.matches("a, button, summary") ? control.click() : control.focus();
    } else return;
    event.preventDefault();
  });

  // Arrow keys change a closed list at each press, so from the keyboard it is Enter that applies it.
  let isArrowing = false;
  on("keydown", "[data-apply] select", (select, event) => {
    isArrowing = event.key.startsWith("Arrow");
    if (event.key === "Enter" && select.dataset.changed) select.form.requestSubmit();
  });
  on("keyup", "[data-apply] select", () => (isArrowing = false));
  on("change", "[data-apply] select", (select) => {
    if (select.name === "since") select.form.querySelectorAll("[type=datetime-local]").forEach((it) => (it.value = ""));
    if (isArrowing || select.closest(".more")) select.dataset.changed = "yes";
    else select.form.requestSubmit();
  });
  on("formdata", "[data-apply]", (_, { formData }) => {
    const filled = new Map([...formData].filter(([, value]) => value));
    for (const name of [...formData.keys()]) formData.delete(name);
    for (const [name, value] of filled) formData.set(name, value);
  });

  const menus = () => document.querySelectorAll(".more[open]");
  document.addEventListener("click", ({ target }) => menus().forEach((it) => (it.open = it.contains(target))));
  on("keydown", ".more", (menu, { key }) => key === "Escape" && (menu.open = false));

  const tab = document.querySelector(".top [aria-current]");
  if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2;

  on("submit", "[data-confirm]", (form, event) => {
    if (!confirm(form.dataset.confirm)) event.preventDefault();
  });

  // What is typed and not yet sent comes back with its form, after another form or another page.
  const drafts = (form) =>
    [...form.querySelectorAll("textarea")].map((field) => [`${form.id} ${form.dataset.draft} ${field.name}`, field]);
  function keepDrafts(form) {
    for (const [key, { value, defaultValue }] of drafts(form)) {
      value === defaultValue ? sessionStorage.removeItem(key) : sessionStorage.setItem(key, value);
    }
  }
  for (const [key, field] of [...document.querySelectorAll("[data-draft]")].flatMap(drafts)) {
    field.value = sessionStorage.getItem(key) ?? field.value;
  }
  on("input", "[data-draft]", keepDrafts);
  on("submit", "[data-draft]", (form) => drafts(form).forEach(([key]) => sessionStorage.removeItem(key)));
  on("submit", "form", (_, { submitter }) => {
    if (submitter?.dataset.busy) Object.assign(submitter, { textContent: submitter.dataset.busy, disabled: true });
  });
  on("click", "[data-fill]", (button) => {
    const field = button.form.elements[button.dataset.fill];
    field.value = button.value;
    field.focus();
    keepDrafts(button.form);
  });
  on("click", "[data-insert]", (button) => {
    const editor = document.querySelector(".editor");
    editor.setRangeText(button.textContent, editor.selectionStart, editor.selectionEnd, "end");
    editor.focus();
  });
  on("click", ".lined tbody tr", (row, event) => {
    const isPlain = !event.target.closest("a, input, button, .pick") && getSelection().isCollapsed;
    if (isPlain) row.querySelector("a[data-row]")?.click();
  });

  const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
  tip.setAttribute("aria-hidden", "true");
  document.body.append(tip);
  function showTip({ target }) {
    const bucket = target.closest?.(".chart a");
    tip.hidden = !bucket;
    if (!bucket) return;
    tip.textContent = bucket.getAttribute("aria-label");
    const box = bucket.getBoundingClientRect();
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    tip.style.left = `${Math.max(8, Math.min(box.x + (box.width - tip.offsetWidth) / 2, room))}px`;
    tip.style.top = `${scrollY + box.y - tip.offsetHeight - 6}px`;
  }
  document.addEventListener("pointerover", showTip);
  document.addEventListener("focusin", showTip);
}
