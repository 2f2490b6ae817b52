// Keeps the part of a page marked #live current, and says so when it cannot.
const offline = document.getElementById("offline");
let loadedAt = new Date();
let busy = false;

async function refresh() {
  const live = document.getElementById("live");
  if (!live || busy || document.hidden) return;
  busy = true;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(8000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("live");
    if (!fresh) throw new Error(page.querySelector("h1")?.textContent);
    if (page.title !== document.title) location.reload();
    if (getSelection().isCollapsed) replace(live, fresh);
    replaceIfChanged("health", page);
    loadedAt = new Date();
    offline.hidden = true;
    document.body.classList.remove("outdated");
  } catch {
    offline.textContent = `Connection lost. What you see is from ${loadedAt.toLocaleTimeString()}.`;
    offline.hidden = false;
    document.body.classList.add("outdated");
  } finally {
    busy = false;
  }
}

// A screen reader announces the banner whenever it is replaced.
function replaceIfChanged(id, page) {
  const [held, fresh] = [document.getElementById(id), page.getElementById(id)];
  if (held.innerHTML !== fresh.innerHTML) held.replaceChildren(...fresh.childNodes);
}

function replace(live, fresh) {
  const focused = live.contains(document.activeElement) && document.activeElement.id;
  const scrolled = [...live.querySelectorAll(".scroll")].map((each) => [each.id, each.scrollLeft]);
  live.replaceWith(fresh);
  for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

let news = false;
let ticks = 0;
const stream = document.getElementById("live")?.dataset.stream;
if (stream) new EventSource(stream).addEventListener("observation", () => (news = true));
setInterval(() => {
  if (news || ++ticks % 5 === 0) refresh();
  news = false;
}, 1000);
document.addEventListener("visibilitychange", refresh);
