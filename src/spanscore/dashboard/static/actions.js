// A data-toast button acts without leaving the page. Its reply is shown as a toast.
{
  const SHOWN_MS = 20000;
  const toasts = document.querySelector("#toasts");
  let timer;
  let isBusy = false;

  function show(...content) {
    toasts.replaceChildren(...content);
    clearTimeout(timer);
    const hide = () => (toasts.matches(":hover, :focus-within") ? (timer = setTimeout(hide, 1000)) : toasts.replaceChildren());
    timer = setTimeout(hide, SHOWN_MS);
  }

  const saying = (textContent) => Object.assign(document.createElement("div"), { id: "toast", textContent });

  document.querySelector("#act").addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (!submitter.hasAttribute("data-toast")) return;
    event.preventDefault();
    // Until the page has followed, a second press would hit the same row again.
    if (isBusy) return;
    isBusy = true;
    const body = new URLSearchParams([...new FormData(form, submitter), ["toast", "1"]]);
    try {
      const reply = await fetch(location.origin + submitter.getAttribute("formaction"), { method: "POST", body });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (reply.ok) await window.followServer().catch(() => {});
      show(page.querySelector("#toast") ?? saying(page.querySelector("main p")?.textContent ?? reply.statusText));
    } catch {
      show(saying("The collector did not answer, so this may not have been saved."));
    } finally {
      isBusy = false;
    }
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && toasts.replaceChildren());
}
