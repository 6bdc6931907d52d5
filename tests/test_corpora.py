"""The corpus loaders, on made-up files in the upstream formats, and on the real ones if present."""

import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import resources
from pathlib import Path

import pandas as pd
import pooch
import pytest

from textnovelty import corpora
from textnovelty.core.errors import InputError
from textnovelty.corpora import corpus_statistics, known_classes, load_corpus, reuters_topics
from textnovelty.files.downloads import fetch

BODY = b"text,category\n" + b"Where is my card?,card_arrival\n" * 200
CHECKSUM = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """An empty cache, and a failure in place of any download that would leave this machine."""
    retrieve = pooch.retrieve

    def guarded(url, *args, **options):
        assert url.startswith("http://127.0.0.1:"), f"a test asked for {url}"
        return retrieve(url, *args, **options)

    monkeypatch.setattr(pooch, "retrieve", guarded)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Places a file under an otherwise empty TEXTNOVELTY_DATA."""
    monkeypatch.setenv("TEXTNOVELTY_DATA", str(tmp_path / "data"))

    def put(name, content):
        path = tmp_path / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    return put


@pytest.fixture
def server(put):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests += 1
            self.send_response(404 if self.path == "/absent" else 200)
            if self.path != "/cut-unannounced":
                self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(BODY[:1000] if self.path.startswith("/cut") else BODY)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.url = 0, f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def rows(corpus):
    return corpus[["text", "label", "split", "novel"]].to_numpy().tolist()


def test_a_file_is_downloaded_once(server):
    for _ in range(2):
        assert fetch("pets/a.csv", f"{server.url}/whole", CHECKSUM).read_bytes() == BODY
    assert server.requests == 1


@pytest.mark.parametrize(
    ("route", "checksum", "cause"),
    [
        ("cut", CHECKSUM, "Could not download"),
        ("cut", None, "Could not download"),
        ("cut-unannounced", CHECKSUM, "wrong checksum"),
        ("whole", "0" * 64, "wrong checksum"),
        ("absent", None, "Could not download"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_put_where(
    server, tmp_path, route, checksum, cause
):
    with pytest.raises(InputError, match=cause) as caught:
        fetch("pets/a.csv", f"{server.url}/{route}", checksum)
    assert str(tmp_path / "data/pets/a.csv") in str(caught.value)
    assert server.url in str(caught.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert fetch("pets/a.csv", f"{server.url}/whole", CHECKSUM).read_bytes() == BODY


def test_a_corpus_loads_through_the_cache(server, monkeypatch):
    asked = {}

    def from_our_server(name, url, sha256):
        asked[name] = (url.rsplit("/", 2)[1:], len(sha256))
        return fetch(name, f"{server.url}/whole", CHECKSUM)

    monkeypatch.setattr(corpora, "fetch", from_our_server)
    assert load_corpus("banking77").split.value_counts().to_dict() == {"train": 200, "test": 200}
    assert asked["banking77/test.csv"] == (["banking_data", "test.csv"], 64)


def test_reuters_keeps_single_topics_of_six_stories(put):
    topics = {f"training/{n}": "acq" for n in range(20)} | {"test/20": "acq", "test/21": "acq yen"}
    topics |= {f"test/{n}": "yen" for n in range(30, 36)}
    topics |= {f"training/{n}": "tin" for n in range(40, 45)}
    files = {f"reuters/{name}": "Café sold".encode("latin-1") for name in topics}
    cats = "".join(f"{name} {topic}\n" for name, topic in topics.items())
    put("reuters/reuters.zip", zipped(files | {"reuters/cats.txt": cats}))
    corpus = load_corpus("reuters")
    assert corpus.value_counts(["label", "split"]).to_dict() == {
        ("acq", "train"): 18,
        ("acq", "validation"): 2,
        ("acq", "test"): 1,
        ("yen", "test"): 6,
    }
    assert set(corpus.text) == {"Café sold"} and not corpus.novel.any()
    assert len(reuters_topics()) == 33 and ["acq", "yen"] in reuters_topics()
    assert load_corpus("reuters", split="paper").groupby("label").split.nunique().eq(3).all()


@pytest.mark.parametrize("unpacked", [False, True])
def test_semeval(put, unpacked):
    gold = {
        "twitter-2013dev-A.txt": "1\tneutral\tPlus\\u002c rain\n",
        "twitter-2016test-A.txt": '2\tpositive\t"Good, so good"\t\r\n3\tnegative\t"Open quote\n',
        "sms-2013test-A.tsv": "4\t4\tneutral\tnot a tweet\n",
    }
    test = {"SemEval2017-task4-test.subtask-A.english.txt": "5\tneutral\tNA"}
    if unpacked:
        for name, content in (gold | test).items():
            put(f"semeval/{name}", content)
    else:
        inside = {f"2017_English_final/GOLD/Subtask_A/{name}": gold[name] for name in gold}
        inside["2017_English_final/DOWNLOAD/Subtask_A/twitter-2013dev-A.txt"] = "1\tneutral\n"
        put("semeval/2017_English_final.zip", zipped(inside))
        put("semeval/semeval2017-task4-test.zip", zipped(test))
    assert rows(load_corpus("semeval")) == [
        ["NA", "neutral", "test", False],
        ["Plus, rain", "neutral", "validation", False],
        ["Good, so good", "positive", "train", False],
        ['"Open quote', "negative", "train", False],
    ]


def test_imdb_is_put_in_place_by_hand(put):
    with pytest.raises(InputError, match=r"drive\.google\.com.*imdb.train\.txt"):
        load_corpus("imdb")
    for name in ["imdb-train.txt.ss", "dev.txt", "test.txt"]:
        put(f"imdb/{name}", "ur1/\t\t\\tt2\t\t10\t\tfine . <sssss> very\tfine .\n")
    corpus = load_corpus("imdb")
    assert rows(corpus)[0] == ["fine . very\tfine .", 10, "train", False]
    assert corpus.split.tolist() == ["train", "validation", "test"]


def test_aclimdb_takes_ratings_from_names_and_skips_unrated_reviews(put):
    buffer, review = io.BytesIO(), b"Dull.<br />Long."
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name in ["train/pos/0_10", "train/unsup/0_0", "train/urls_pos", "test/neg/1_4"]:
            member = tarfile.TarInfo(f"aclImdb/{name}.txt")
            member.size = len(review)
            archive.addfile(member, io.BytesIO(review))
    put("aclimdb/aclImdb_v1.tar.gz", buffer.getvalue())
    expected = [["Dull. Long.", 4, "test", False], ["Dull. Long.", 10, "train", False]]
    assert rows(load_corpus("aclimdb")) == expected


def test_clinc_has_novel_texts_in_its_test_part_only(put):
    parts = {part: [["set a timer", "timer"]] for part in ["train", "val", "test"]}
    parts |= {f"oos_{part}": [["feed my cat", "oos"]] for part in parts}
    put("clinc150/data_full.json", json.dumps(parts))
    corpus = load_corpus("clinc150")
    assert len(corpus) == 4
    assert rows(corpus[corpus.novel]) == [["feed my cat", "oos", "test", True]]


def test_hint3_and_open_intent(put):
    put("hint3/v2/train/curekart_train.csv", "sentence,label\nNA,ORDER\n")
    put("hint3/v2/test/curekart_test.csv", "sentence,label\nHy,NO_NODES_DETECTED\n")
    assert rows(load_corpus("hint3/curekart")) == [
        ["NA", "ORDER", "train", False],
        ["Hy", "NO_NODES_DETECTED", "test", True],
    ]
    for part in ["train", "dev", "test"]:
        put(f"open_intent/banking/{part}.tsv", 'text\tlabel\n"two\nlines"\tpin\n')
    assert rows(load_corpus("open_intent/banking"))[1] == ["two\nlines", "pin", "validation", False]


def test_a_damaged_file_is_named_as_such(put):
    put("reuters/reuters.zip", b"<html>Moved</html>")
    with pytest.raises(InputError, match="reuters is damaged"):
        load_corpus("reuters")


@pytest.mark.corpus("reuters")
def test_real_reuters_is_the_papers():
    corpus = load_corpus("reuters")
    table = corpus_statistics(corpus)
    assert (table["D"], table["K"], round(table["I"], 2)) == (9120, 48, 0.28)
    assert (corpus.split == "test").sum() == 2564 and len(reuters_topics()) == 10788
    shares = load_corpus("reuters", split="paper").split.value_counts(normalize=True)
    assert shares.round(2).to_dict() == {"train": 0.65, "test": 0.2, "validation": 0.15}


@pytest.mark.parametrize(
    ("name", "documents", "test", "novel"),
    [
        pytest.param(*case, marks=pytest.mark.corpus(case[0].split("/")[0]))
        for case in [
            ("semeval", 62618, 12284, 0),
            ("aclimdb", 50000, 25000, 0),
            ("clinc150", 23500, 5500, 1000),
            ("banking77", 13083, 3080, 0),
            ("hint3/sofmattress", 725, 397, 144),
            ("open_intent/banking", 13083, 3080, 0),
        ]
    ],
)
def test_real_sizes(name, documents, test, novel):
    corpus = load_corpus(name)
    assert (len(corpus), sum(corpus.split == "test"), sum(corpus.novel)) == (documents, test, novel)


@pytest.mark.corpus("open_intent")
@pytest.mark.parametrize("name", ["banking", "oos", "stackoverflow"])
def test_known_classes_are_the_published_draws(name):
    path = Path(os.environ["TEXTNOVELTY_DATA"], "open_intent", name, "known_classes.json")
    if not path.exists():
        pytest.skip(f"needs open_intent/{name}/known_classes.json")
    for share, draws in json.loads(path.read_text()).items():
        for seed in (0, 9):
            assert known_classes(f"open_intent/{name}", float(share), seed) == draws[seed]


@pytest.mark.corpus("hint3")
def test_checksums_fit_the_published_files():
    sources = pd.read_csv(resources.files("textnovelty") / "sources.csv")
    for source in sources[sources.file.str.startswith("hint3")].itertuples():
        assert pooch.file_hash(Path(os.environ["TEXTNOVELTY_DATA"], source.file)) == source.sha256
