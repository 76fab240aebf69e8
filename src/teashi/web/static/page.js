// What must happen in the browser: keys, scrolling, uploads, and the thread from a figure to its cell.

const teashi = (() => {
  const one = (selector, within = document) => within.querySelector(selector);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const root = document.documentElement;
  const box = () => one("[data-question]");
  const complain = (message) => Quasar.Notify.create({ message, position: "top", classes: "toast error" });

  localStorage.path = location.pathname;
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  function switchTheme() {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
    // Back at the system's choice, the page follows the system again.
    if (root.dataset.theme === preferred) delete localStorage.theme;
    else localStorage.theme = root.dataset.theme;
  }

  function setQuestion(text) {
    const field = box();
    field.value = sessionStorage.question = text;
    field.style.height = "auto";
    if (text) field.style.height = `${field.scrollHeight}px`;
  }

  function submit(event, emit) {
    event.preventDefault();
    const form = event.target;
    const text = box().value;
    const isBusy = !one("[type=submit]", form).checkVisibility() || one(".chip.reading, .chip.uploading");
    if (!text.trim() || isBusy || !window.socket.connected) return;
    if (text.length > form.dataset.maxLength) return complain(form.dataset.tooLong);
    setQuestion("");
    emit(text);
  }

  async function upload(files) {
    const form = one(".composer");
    for (const file of files) {
      if (file.size > form.dataset.maxBytes) {
        complain(form.dataset.tooLarge);
        continue;
      }
      const chip = Object.assign(document.createElement("span"), { className: "chip uploading" });
      chip.textContent = `${form.dataset.uploading} ${file.name}`;
      form.prepend(chip);
      try {
        const response = await fetch(`upload?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
        const { id, error } = await response.json();
        if (error) complain(error);
        else form.dispatchEvent(new CustomEvent("uploaded", { detail: id }));
      } catch (error) {
        complain(`${file.name}: ${error.message}`);
      } finally {
        chip.remove();
      }
    }
    box().focus();
  }

  // The chat follows a growing answer until the reader scrolls up or opens something.
  let isFollowing = true;
  function follow() {
    const content = one(".content");
    if (isFollowing && content?.dataset.view === "chat" && !one(".welcome")) content.scrollTop = content.scrollHeight;
  }
  const growth = new ResizeObserver(follow);

  let pointed = null;
  let thread = null;

  function point(answerId, index) {
    const answer = getHtmlElement(answerId);
    const wasInPanel = one(".source").contains(document.activeElement);
    pointed?.removeAttribute("aria-current");
    pointed = one(`[data-figure="${index}"]`, answer);
    pointed?.setAttribute("aria-current", "true");
    isFollowing = false;
    if (!wasInPanel) one(".source").focus({ preventScroll: true });
    requestAnimationFrame(() => {
      one(".source-body").scrollTop = 0;
      const hit = one(".source .hit");
      const frame = hit?.closest(".table-scroll, pre");
      if (frame && !isInside(hit, frame, 36)) {
        const [inner, outer] = [hit.getBoundingClientRect(), frame.getBoundingClientRect()];
        frame.scrollTop += inner.top - outer.top - outer.height / 2;
        if (inner.right > outer.right || inner.left < outer.left) frame.scrollLeft += inner.right - outer.right + 24;
      }
      if (pointed && !isInside(pointed, one(".content"))) pointed.scrollIntoView({ block: "center" });
      thread?.remove();
      document.body.insertAdjacentHTML("beforeend", '<svg class="thread" aria-hidden="true"><path pathLength="1"/></svg>');
      drawThread((thread = document.body.lastElementChild));
    });
  }

  function isInside(element, frame, header = 0) {
    const [a, b] = [element.getBoundingClientRect(), frame.getBoundingClientRect()];
    return a.top >= b.top + header - 4 && a.bottom <= b.bottom + 1 && a.left >= b.left && a.left < b.right - 20;
  }

  // It runs between the lines of the text and the rows of the table, so it crosses no word.
  function drawThread(svg) {
    if (svg !== thread) return;
    const hit = one(".source .hit");
    const frames = hit && [hit.closest(".table-scroll, pre"), one(".source-body")].filter(Boolean);
    let path = "";
    if (hit && pointed?.isConnected && isInside(pointed, one(".content")) && frames.every((f) => isInside(hit, f))) {
      const [from, to, panel] = [pointed, hit, one(".source")].map((element) => element.getBoundingClientRect());
      const [start, end] = [Math.max(panel.left - 28, from.right), panel.left + 20];
      const [y1, y2, middle] = [from.bottom - 1, to.bottom - 1, (start + end) / 2];
      if (panel.left > from.right) path = `M${from.right - 3} ${y1}H${start}C${middle} ${y1} ${middle} ${y2} ${end} ${y2}H${to.left + 2}`;
    }
    if (svg.firstChild.getAttribute("d") !== path) svg.firstChild.setAttribute("d", path);
    requestAnimationFrame(() => drawThread(svg));
  }

  function release() {
    thread?.remove();
    pointed?.removeAttribute("aria-current");
    pointed?.focus({ preventScroll: true });
    thread = pointed = null;
  }

  document.addEventListener("keydown", (event) => {
    const target = event.target;
    // Safari ends a conversion before this event, and then only the key code tells.
    if (event.isComposing || event.keyCode === 229) return;
    if (target === box() && event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      target.form.requestSubmit();
    } else if (target.matches("[role=button]") && ["Enter", " "].includes(event.key)) {
      event.preventDefault();
      target.click();
    } else if (event.key === "/" && !target.closest("input, textarea, select")) {
      event.preventDefault();
      box().focus();
    } else if (thread && !one(".q-dialog, .q-menu") && !event.altKey && !event.metaKey) {
      const keeps = event.key !== "Escape" && target.closest("input, textarea, select, .table-scroll");
      if (!keeps) all(".source [data-key]").find((control) => control.dataset.key === event.key)?.click();
    }
  });

  document.addEventListener("click", (event) => {
    const nearest = (selector) => event.target.closest(selector);
    const link = nearest(".answer a[href]");
    if (link) Object.assign(link, { target: "_blank", rel: "noreferrer" });
    if (nearest("summary")) isFollowing = false;
    if (nearest("[data-theme-switch]")) switchTheme();
    if (nearest("[data-attach]")) one(".file-input").click();
    if (nearest("[data-sidebar-switch]")) root.classList.toggle("sidebar-switched");
    else if (event.target.matches(".shell")) root.classList.remove("sidebar-switched");
    const copier = nearest("[data-copy]");
    if (copier) {
      navigator.clipboard.writeText(copier.dataset.copy);
      one(".icon", copier).dataset.icon = "check";
      setTimeout(() => (one(".icon", copier).dataset.icon = "content_copy"), 1500);
    }
  });

  document.addEventListener("input", ({ target }) => {
    if (target !== box()) return;
    sessionStorage.question = target.value;
    target.style.height = "auto";
    target.style.height = `${target.scrollHeight}px`;
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".file-input")) return;
    upload([...target.files]);
    target.value = "";
  });

  let lastTop = 0;
  document.addEventListener(
    "scroll",
    ({ target }) => {
      if (!target.matches?.(".content")) return;
      const isAtEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 24;
      if (isAtEnd) isFollowing = !thread;
      else if (target.scrollTop < lastTop) isFollowing = false;
      lastTop = target.scrollTop;
    },
    true,
  );

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      root.classList.toggle("dropping", type === "dragover");
      if (type === "drop") upload([...event.dataTransfer.files]);
    });
  }

  // The address arrives with the view that it names, so a reload at any moment shows what was on the screen.
  function locate() {
    const { address, history: how, title } = one(".shell").dataset;
    if (address !== `./${location.search}`) history[`${how}State`](null, "", address);
    document.title = title;
  }
  new MutationObserver(locate).observe(root, { subtree: true, attributeFilter: ["data-address"] });

  addEventListener("popstate", () => location.reload());

  return {
    submit,
    point,
    release,
    write(text) {
      setQuestion([box().value.trimEnd(), text].filter(Boolean).join(" "));
      setTimeout(() => box().focus(), 350); // a closing dialog gives the focus back first
    },
    opened(view) {
      locate();
      if (matchMedia("(max-width: 900px)").matches) root.classList.remove("sidebar-switched");
      isFollowing = true;
      one(".content").scrollTop = 0;
      growth.disconnect();
      all(".lanes").forEach((lanes) => growth.observe(lanes));
      if (!box().value) setQuestion(sessionStorage.question ?? "");
      if (view === "chat" && !one(".q-dialog") && document.activeElement.type !== "search") box().focus();
    },
    toEnd() {
      isFollowing = true;
      follow();
    },
    valuesOf(form) {
      const valueOf = (field) =>
        field.multiple && field.value ? `[${[...field.selectedOptions].map((option) => option.value)}]` : field.value;
      return Object.fromEntries(all("[name]", form).map((field) => [field.name, valueOf(field)]));
    },
    clearInputs: (id) => all("input", getHtmlElement(id)).forEach((input) => (input.value = "")),
    focusColumn: (id, column) => one(`[data-sort="${column}"]`, getHtmlElement(id))?.focus({ preventScroll: true }),
    toFirstRow: (id) => (one(".table-scroll", getHtmlElement(id)).scrollTop = 0),
  };
})();
