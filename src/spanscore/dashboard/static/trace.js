// A trace's tree: a span's details are fetched when it is chosen, with no page load.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const chosenId = () => new URLSearchParams(location.search).get("span") ?? "";
  const rowOf = (id) => document.getElementById(`span-${id}`);
  // After a form was refused, the address is the form's.
  const path = location.pathname.match(/^\/traces\/[^/]+/)[0];
  let loading;

  function reveal(row) {
    const above = (element) => element.parentElement.closest(".branch");
    const own = row.closest("summary")?.parentElement ?? row;
    for (let branch = above(own); branch; branch = above(branch)) branch.open = true;
  }

  function scrollTreeTo(row) {
    const tree = row.closest(".tree");
    const [box, place] = [tree, row].map((it) => it.getBoundingClientRect());
    const bottom = Math.min(box.bottom, Math.max(innerHeight, box.top + 80));
    if (place.top < box.top || place.bottom > bottom) {
      tree.scrollTop += place.top - (box.top + bottom) / 2;
    }
  }

  async function display(id) {
    const [pane, row] = [document.getElementById("chosen"), rowOf(id)];
    loading?.abort();
    document.querySelector(".tree [aria-current]")?.removeAttribute("aria-current");
    if (!row) return pane.replaceChildren();
    row.setAttribute("aria-current", "true");
    reveal(row);
    scrollTreeTo(row);
    row.focus({ preventScroll: true });
    pane.setAttribute("aria-busy", "true");
    loading = new AbortController();
    try {
      const address = `${location.origin}${path}/spans/${id}${location.search}`;
      const reply = await fetch(address, { signal: loading.signal });
      if (!reply.ok) throw new Error(reply.statusText);
      const html = await reply.text();
      const unfolded = all("#chosen details[id][open]").map((details) => details.id);
      pane.innerHTML = html;
      for (const details of all("#chosen details[id]")) details.open ||= unfolded.includes(details.id);
      pane.removeAttribute("aria-busy");
      pane.scrollTop = 0;
      if (pane.getBoundingClientRect().top < 0) pane.scrollIntoView();
    } catch (error) {
      // The page itself then says what is wrong.
      if (error.name !== "AbortError") location.reload();
    }
  }

  function choose(id) {
    if (id === chosenId()) return;
    const query = new URLSearchParams(location.search);
    query.delete("saved");
    id ? query.set("span", id) : query.delete("span");
    // Back leads from a span to the whole trace, and not through every span that was looked at.
    history[chosenId() ? "replaceState" : "pushState"](null, "", path + (query.size ? `?${query}` : ""));
    display(id);
  }

  function fold(open) {
    const row = rowOf(chosenId());
    const own = row?.closest("summary")?.parentElement;
    if (own && own.open !== open) own.open = open;
    else if (row && !open) {
      const parent = (own ?? row).parentElement.closest(".branch");
      if (parent) choose(parent.querySelector("a").dataset.span);
    }
  }

  function next(rows, by) {
    const current = rowOf(chosenId());
    const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    const row = rows[by > 0 ? "find" : "findLast"]((it) => !current || current.compareDocumentPosition(it) & side);
    if (row) choose(row.dataset.span);
    return row;
  }

  const shown = () => all(".tree a").filter((row) => row.checkVisibility());
  const faulty = () => all(".tree .faulty > a");
  const KEYS = {
    j: () => next(shown(), 1),
    k: () => next(shown(), -1),
    n: () => next(faulty(), 1) ?? choose(faulty()[0]?.dataset.span ?? chosenId()),
    p: () => next(faulty(), -1),
    ArrowLeft: () => fold(false),
    ArrowRight: () => fold(true),
  };

  // Before the keys that every page has.
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, input:not([type=checkbox])")) return;
    if (key === "g" || key === "l") choose("");
    const act = KEYS[target.closest(".tree") ? ({ ArrowDown: "j", ArrowUp: "k" }[key] ?? key) : key];
    if (!act) return;
    act();
    event.preventDefault();
    event.stopPropagation();
  }, true);

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-span]");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      choose(link.dataset.span);
    } else if (event.target.id === "fold-all") {
      const open = event.target.textContent === "Unfold all";
      for (const branch of all(".tree .branch")) branch.open = open || branch.matches(".tree > *");
      event.target.textContent = open ? "Fold all" : "Unfold all";
    }
  });

  document.getElementById("find-span")?.addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    const named = (row) => `${row.children[0].textContent} ${row.children[1].title}`.toLowerCase();
    const found = new Set(all(".tree a").filter((row) => words.every((word) => named(row).includes(word))));
    if (words.length) found.forEach(reveal);
    for (const part of all(".tree .branch, .tree div.span")) {
      part.hidden = ![...part.querySelectorAll("a")].some((row) => found.has(row));
    }
  });

  addEventListener("popstate", () => display(chosenId()));
  const first = rowOf(chosenId()) ?? faulty().find((row) => !row.closest(".tree > * > summary"));
  if (first) scrollTreeTo(first);
}
