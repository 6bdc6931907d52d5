"""A download that has no checksum is cached only if it is what its name says."""

import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from textnovelty import InputError
from textnovelty.files.downloads import fetch

PAGE = b"\n<!DOCTYPE html>\n<html><body>Sign in to continue</body></html>"


@pytest.fixture
def url(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "whole", "w") as archive:
        archive.writestr("train.csv", "text,label\n" * 100)
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:500])
    (tmp_path / "page").write_bytes(PAGE)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("name", "sent"), [("a.zip", "page"), ("a.zip", "cut"), ("a.csv", "page")])
def test_a_web_page_or_a_cut_archive_is_discarded(url, tmp_path, name, sent):
    with pytest.raises(InputError, match="web page or is cut short"):
        fetch(f"pets/{name}", f"{url}/{sent}")
    assert not list((tmp_path / "cache/pets").iterdir())


def test_a_web_page_in_the_cache_is_replaced_and_a_good_file_is_kept(url, tmp_path):
    (tmp_path / "cache/pets").mkdir(parents=True)
    (tmp_path / "cache/pets/a.zip").write_bytes(PAGE)
    for sent in ("whole", "page"):
        assert zipfile.is_zipfile(fetch("pets/a.zip", f"{url}/{sent}"))
