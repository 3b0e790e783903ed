// While an element has data-refresh="SECONDS", it and every data-live element follow the server.
{
  const parts = (page) => [...page.querySelectorAll("[data-refresh], [data-live]")];
  const shown = new Map(parts(document).map((part) => [part.id, part.outerHTML]));
  const pause = document.querySelector("#pause");
  const isPaused = () => pause?.getAttribute("aria-pressed") === "true";
  const isReading = () => document.hidden || isPaused() || !getSelection().isCollapsed;
  const focusable = (part) => [...part.querySelectorAll("a[href], summary")];

  function replace(old, fresh) {
    for (const details of old.querySelectorAll("details[id]")) {
      const same = fresh.querySelector(`#${CSS.escape(details.id)}`);
      if (same) same.open = details.open;
    }
    const place = focusable(old).indexOf(document.activeElement);
    const scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
    old.replaceWith(fresh);
    fresh.querySelectorAll(".scroll").forEach((box, n) => (box.scrollLeft = scrolled[n] ?? 0));
    focusable(fresh)[place]?.focus({ preventScroll: true });
  }

  async function update() {
    // Without the user name and password that the address may hold, which fetch refuses.
    const reply = await fetch(location.origin + location.pathname + location.search);
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (page.title !== document.title && document.querySelector(".welcome")) location.reload();
    for (const fresh of parts(page)) {
      if (shown.get(fresh.id) === fresh.outerHTML) continue;
      shown.set(fresh.id, fresh.outerHTML);
      const old = document.getElementById(fresh.id);
      if (old) replace(old, fresh);
    }
  }

  async function follow() {
    let took = 0;
    for (let part; (part = document.querySelector("[data-refresh]")); ) {
      // A busy collector is asked less often.
      await new Promise((go) => setTimeout(go, Math.max(1000 * part.dataset.refresh, 20 * took)));
      if (isReading()) continue;
      const began = performance.now();
      const isLost = await update().then(() => false, () => true);
      took = Math.min(performance.now() - began, 3000);
      if (pause && !isPaused()) pause.textContent = isLost ? "Offline" : "Live";
      pause?.classList.toggle("lost", isLost);
    }
  }

  pause?.addEventListener("click", () => {
    pause.setAttribute("aria-pressed", !isPaused());
    pause.textContent = isPaused() ? "Paused" : "Live";
  });
  follow();
}
