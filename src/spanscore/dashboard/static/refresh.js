// While an element has data-refresh="SECONDS", it and every data-live element follow the server.
{
  const parts = (page) => [...page.querySelectorAll("[data-refresh], [data-live]")];
  const shown = new Map(parts(document).map((part) => [part.id, part.outerHTML]));
  const pause = document.querySelector("#pause");
  const isPaused = () => pause?.getAttribute("aria-pressed") === "true";
  const holdsSelection = (part) => !getSelection().isCollapsed && getSelection().containsNode(part, true);
  const focusable = (part) => [...part.querySelectorAll("a[href], summary")];
  const scrollable = (part) => [part, ...part.querySelectorAll(".scroll")];

  function replace(old, fresh) {
    for (const details of old.querySelectorAll("details[id]")) {
      const same = fresh.querySelector(`#${CSS.escape(details.id)}`);
      if (same) same.open = details.open;
    }
    // The focus stays with its row, since keys act on that. If it has gone, the next one takes its place.
    const row = document.activeElement.closest("[data-keys]")?.querySelector("[data-row]");
    const reachable = row ? (part) => [...part.querySelectorAll("[data-row]")] : focusable;
    const place = reachable(old).indexOf(row ?? document.activeElement);
    const scrolled = scrollable(old).map((box) => [box.scrollLeft, box.scrollTop]);
    old.replaceWith(fresh);
    scrollable(fresh).forEach((box, n) => box.scrollTo(...(scrolled[n] ?? [0, 0])));
    const same = row && reachable(fresh).find((it) => it.pathname === row.pathname);
    (same ?? reachable(fresh).slice(0, place + 1).at(-1))?.focus({ preventScroll: true });
  }

  // Returns what the button should say.
  async function update(isWanted) {
    // Without the user name and password that the address may hold, which fetch refuses.
    const address = () => location.origin + location.pathname + location.search;
    const asked = address();
    const reply = await fetch(asked);
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (page.title !== document.title && document.querySelector(".welcome")) location.reload();
    const pairs = parts(page).map((fresh) => [document.getElementById(fresh.id), fresh]);
    const changed = pairs.filter(([old, fresh]) => old && shown.get(fresh.id) !== fresh.outerHTML);
    if (!isWanted && changed.some(([old]) => holdsSelection(old))) return "Paused for your selection";
    for (const [old, fresh] of asked === address() ? changed : []) {
      shown.set(fresh.id, fresh.outerHTML);
      replace(old, fresh);
    }
    return "Live";
  }

  async function follow() {
    let took = 0;
    for (let part; (part = document.querySelector("[data-refresh]")); ) {
      // A busy collector is asked less often.
      await new Promise((go) => setTimeout(go, Math.max(1000 * part.dataset.refresh, 20 * took)));
      if (document.hidden || isPaused()) continue;
      const began = performance.now();
      const state = await update().catch(() => "Offline");
      took = Math.min(performance.now() - began, 3000);
      if (pause && !isPaused()) pause.textContent = pause.dataset.state = state;
    }
  }

  pause?.addEventListener("click", () => {
    pause.setAttribute("aria-pressed", !isPaused());
    pause.textContent = pause.dataset.state = isPaused() ? "Paused" : "Live";
  });
  window.followServer = () => update(true);
  follow();
}
