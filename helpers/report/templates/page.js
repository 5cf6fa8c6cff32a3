
// Conveniences only: the page reads, and its contents open, without them.
const all = (selector) => [...document.querySelectorAll(selector)];
const button = (className, onclick) => Object.assign(document.createElement("button"), { className, onclick });

for (const block of all("div.sourceCode")) {
  const lines = [...block.querySelectorAll("code > span")];
  for (const line of lines) line.style.setProperty("--indent", `${line.textContent.search(/\S|$/)}ch`);
  const copy = button("copy", async () => {
    try {
      await navigator.clipboard.writeText(lines.map((line) => line.textContent).join("\n"));
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(block.querySelector("code"));
      copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  copy.textContent = "Copy";
  block.prepend(copy);
}

const dialog = document.querySelector("body > dialog");
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
for (const image of all("figure img")) {
  const enlarge = button("enlarge", () => {
    dialog.querySelector("div").replaceChildren(image.cloneNode());
    dialog.showModal();
  });
  enlarge.title = "Enlarge";
  image.replaceWith(enlarge);
  enlarge.append(image);
}

const nav = document.querySelector("body > nav");
if (nav) {
  const links = all("body > nav a");
  const places = links.map((link) => document.getElementById(decodeURIComponent(link.hash.slice(1))));
  let current;
  const follow = () => {
    const link = links[Math.max(0, places.findLastIndex((place) => place?.getBoundingClientRect().top < 120))];
    if (link === current) return;
    current?.removeAttribute("aria-current");
    current?.closest(".chapter")?.classList.remove("here");
    (current = link).setAttribute("aria-current", "location");
    const chapter = link.closest(".chapter");
    chapter?.classList.add("here");
    document.getElementById("report-place").textContent = (chapter?.firstChild ?? link).textContent;
    reveal();
  };
  const reveal = () => (nav.scrollTop = current.offsetTop - nav.clientHeight / 2);
  nav.classList.add("follows");
  nav.addEventListener("click", (event) => event.target.closest("a") && nav.togglePopover?.(false));
  nav.addEventListener("toggle", reveal);
  addEventListener("scroll", follow, { passive: true });
  follow();
}
