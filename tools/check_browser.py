"""Fail unless the built site works on a phone: check_browser.py _docs. Needs Chromium.

No page may be wider than the screen, and nothing on it cut off. Figures must have alt text and
enlarge on a tap, and the search box must put the right page first.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

from playwright.sync_api import Page, TimeoutError, sync_playwright

WIDTH = 360
SEARCHES = {
    "assess": "reference/router.html",
    "install": "install.html",
    "file size": "limits.html",
    "NoveltyClassifier arguments": "reference/router.html",
}
# What overflows its box must scroll there. The cue is theme.scss's shadow, known by its attachment.
LAYOUT_FAULTS = """width => {
  const faults = [], total = document.documentElement.scrollWidth;
  const name = x => `<${x.localName}> "${(x.textContent || x.src || "").trim().slice(0, 50)}"`;
  const scrolls = x => /auto|scroll/.test(getComputedStyle(x).overflowX);
  const boxed = x => x && (scrolls(x) || boxed(x.parentElement));
  let widest = "";
  for (const x of document.querySelectorAll("main *:not(math *, pre span)")) {
    const style = getComputedStyle(x);
    if (x.getBoundingClientRect().right > width && !boxed(x.parentElement)) widest = name(x);
    if (x.localName == "img" && !x.closest("a[href]")) faults.push(`${name(x)} does not enlarge`);
    if (x.localName == "img" && !x.alt.trim()) faults.push(`${name(x)} has no alt text`);
    if (x.clientWidth < 2 || x.scrollWidth < x.clientWidth + 3) continue;
    if (/hidden|clip/.test(style.overflowX)) faults.push(`${name(x)} is cut off`);
    if (scrolls(x) && !style.backgroundAttachment.includes("local"))
      faults.push(`${name(x)} scrolls with no cue`);
  }
  if (total > width) faults.push(`the page is ${total} px wide ${widest}`);
  return faults;
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def phone(site: Path) -> Iterator[Page]:
    """A tab of a phone's size, with the site served to it: search does not work from files."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        sys.exit("Install Chromium first: the site is checked in a browser.")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site))
    Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        try:
            yield playwright.chromium.launch(executable_path=program).new_page(
                base_url=f"http://127.0.0.1:{server.server_port}/",
                viewport={"width": WIDTH, "height": 740},
                has_touch=True,
            )
        finally:
            server.shutdown()


def page_faults(tab: Page, page: str) -> list[str]:
    tab.goto(page)
    faults = tab.evaluate(LAYOUT_FAULTS, WIDTH)
    if (figure := tab.locator("main a.lightbox img").first).count():
        figure.tap()
        enlarged = tab.wait_for_selector(".gslide.current img")
        if enlarged.evaluate("image => image.offsetWidth") < 1.5 * WIDTH:
            faults.append("a tap leaves the figure small")
    return [f"{page}: {fault}" for fault in faults]


def search_faults(tab: Page, query: str, expected: str) -> list[str]:
    tab.goto("index.html")
    tab.locator("#quarto-search button").tap()
    tab.locator("input.aa-Input").fill(query)
    try:  # the box also says "No results" while it loads the index
        first = tab.locator("a.search-result-link").first.evaluate("x => x.href", timeout=15_000)
    except TimeoutError:
        first = "nothing"
    found = urlsplit(first).path.lstrip("/")
    return [] if found == expected else [f'a search for "{query}" finds {found}, not {expected}']


if __name__ == "__main__":
    site = Path(sys.argv[1])
    pages = sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))
    if not pages:
        sys.exit(f"{site} has no pages")
    with phone(site) as tab:
        faults = [fault for page in pages for fault in page_faults(tab, page)]
        faults += [fault for search in SEARCHES.items() for fault in search_faults(tab, *search)]
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(pages)} pages fit {WIDTH} px, and {len(SEARCHES)} searches find their page first.")
