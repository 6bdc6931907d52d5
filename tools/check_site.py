"""Fail if the built site has a dead link, or needs the network to display: check_site.py _docs"""

import sys
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    """The ids of a page, and each address in it with whether it is needed for display."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.ids: set[str | None] = set()
        self.addresses: list[tuple[str, bool]] = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = dict(attrs)
        self.ids.add(found.get("id"))
        if address := found.get("href") or found.get("src"):
            self.addresses.append((address, tag != "a"))


page, site, faults = cache(Page), Path(sys.argv[1]).resolve(), []
pages = sorted(site.rglob("*.html"))
for path in pages:
    name = path.relative_to(site)
    for address, needed in page(path).addresses:
        url = urlsplit(address)
        if url.netloc and needed:
            faults.append(f"{name} loads {address} from the network")
        elif not url.scheme:
            start = site if url.path.startswith("/") else path.parent
            target = (start / unquote(url.path).lstrip("/")).resolve() if url.path else path
            if not target.exists() or (
                url.fragment and unquote(url.fragment) not in page(target).ids
            ):
                faults.append(f"{name} links to {address}, which does not exist")
if faults or not pages:
    sys.exit("\n".join(faults) or f"{site} has no pages")
print(f"{len(pages)} pages: every link within the site resolves, and nothing loads from outside.")
