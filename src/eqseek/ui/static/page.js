// What only the browser can do: take a dropped, chosen or pasted table, copy, and move the focus.
(() => {
  const limit = Number(document.currentScript.dataset.limit);
  const say = (message) => Quasar.Notify.create({ message, timeout: 1500 });

  // A file that is too large is only announced. The server then says so, in every tab.
  function send(body, name) {
    const query = new URLSearchParams({ size: body.size, ...(name && { name }) });
    fetch(`${window.path_prefix}/upload?${query}`, {
      method: "PUT",
      body: body.size > limit ? null : body,
    }).catch(() => say("That could not be read. Is it a file, and is eqseek still running?"));
  }

  const chooser = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  chooser.addEventListener("change", () => {
    if (chooser.files.length) send(chooser.files[0], chooser.files[0].name);
    chooser.value = "";
  });

  document.addEventListener("click", ({ target }) => {
    const { choose, copy, send: id } =
      target.closest("[data-choose], [data-copy], [data-send]")?.dataset ?? {};
    if (choose) chooser.click();
    if (id) send(new Blob([document.querySelector(`textarea.${id}`).value]));
    if (copy !== undefined)
      navigator.clipboard.writeText(copy).then(
        () => say("Copied"),
        () => say("The browser refused. Select the text, and copy it.")
      );
  }, true);

  document.addEventListener("paste", (event) => {
    if (event.target.closest?.("input, textarea")) return;
    const text = event.clipboardData.getData("text/plain");
    const [file] = event.clipboardData.files;
    // A spreadsheet also puts a picture of its cells on the clipboard.
    if (text.trim().includes("\n")) send(new Blob([text]));
    else if (file) send(file, file.name);
  });

  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  const dragging = (is) => document.body.classList.toggle("dragging", is);
  document.addEventListener("dragover", (event) => {
    if (hasFiles(event)) event.preventDefault(), dragging(true);
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || dragging(false));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    dragging(false);
    const [file] = event.dataTransfer.files;
    if (file) send(file, file.name);
  });

  // A new screen takes the focus that the old one lost, and a fault comes into view.
  const seen = new WeakSet();
  const isNew = (element) => element && !seen.has(element) && seen.add(element);
  document.addEventListener("DOMContentLoaded", () => {
    document.body.append(chooser);
    new MutationObserver(() => {
      const start = document.querySelector("[data-focus]");
      if (isNew(start)) {
        window.scrollTo(0, 0);
        if (document.activeElement === document.body) start.focus({ preventScroll: true });
      }
      for (const fault of document.querySelectorAll("[data-reveal]"))
        if (isNew(fault)) fault.scrollIntoView({ block: "nearest", inline: "nearest" });
    }).observe(document.body, { childList: true, subtree: true });
  });

  // For the charts' axes: years get no separator, and neither extreme gets a row of zeros.
  window.formatNumber = (value) => {
    if (typeof value !== "number") return String(value);
    const size = Math.abs(value);
    const short = Number(value.toPrecision(7));
    return size && (size < 1e-3 || size >= 1e6)
      ? short.toExponential().replace("e+", "e")
      : String(short);
  };
})();
