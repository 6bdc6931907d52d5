"""The review page and its sheet, from Python and from the command line."""

import errno
import os
import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import show_loop

from textnovelty import InputError, NoveltyClassifier, load, load_corpus, read_texts, save_review
from textnovelty.decisions.themes import Themes
from textnovelty.evaluation import review
from textnovelty.evaluation.sheet import review_sheet

pytestmark = pytest.mark.filterwarnings("ignore::textnovelty.core.errors.DataWarning")
CORPUS = load_corpus("sample")
PAST, BATCH = CORPUS[CORPUS.split == "train"], CORPUS[CORPUS.split != "train"]
HOSTILE = '=1+1 <script>alert(1)</script> <img src="http://example.invalid/x"> $x^$ {{ 7*7 }}'


@pytest.fixture(scope="module")
def router():
    return NoveltyClassifier("lexical").fit(PAST.text, PAST.label)


@pytest.fixture
def run(router, tmp_path, monkeypatch, run_command):
    """Runs a command line in a folder with a model and a month's mail."""
    monkeypatch.chdir(tmp_path)
    router.save("model")
    days = np.where(BATCH.novel, 25, 1 + np.arange(len(BATCH)) % 28)
    inbox = {"Ref": [f"{n:05}" for n in range(len(BATCH))], "text": BATCH.text}
    inbox |= {"Sent": [f"{day}/03/2024" for day in days], "Label": BATCH.label}
    pd.DataFrame(inbox).to_csv("inbox.csv", index=False)
    return run_command


def findings(size, themes=3, drift=False, text="message"):
    """Made-up findings and texts: every tenth is flagged, and half of those are in a theme."""
    rng, rows = np.random.default_rng(0), np.arange(size)
    texts = [f"{text} {row}" for row in rows]
    theme = np.where(rows % 20 == 0, 1 + rows // 20 % max(themes, 1), 0) * bool(themes)
    flagged = rows % 10 == 0
    decisions = pd.DataFrame({"label": text, "is_novel": flagged, "theme": theme})
    decisions["reason"] = np.where(flagged, "novel", "known")
    table = pd.DataFrame({"theme": theme, "typicality": rng.random(size), "text": texts})[flagged]
    groups = table[table.theme > 0].groupby("theme").text
    summary = pd.DataFrame(
        [(n, len(x), text, x.tolist()[:3]) for n, x in groups],
        columns=["theme", "size", "keywords", "examples"],
    )
    rest = {"alarm": bool(themes), "drift": drift, "new_texts": 0, "verdict": "First. Next."}
    vectors = rng.normal(size=(size, 8))
    return Themes(summary, table, decisions=decisions, vectors=vectors, **rest), texts


def words(path):
    page = Path(path).read_text(encoding="utf-8")
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split())


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def test_the_sheet_has_every_flag_once_and_a_sample_that_ignores_flags():
    found, texts = findings(1000)
    sheets = [review_sheet(found, texts, seed) for seed in range(60)]
    for sheet in sheets:
        assert sheet.index.is_unique and set(found.texts.index) <= set(sheet.index)
        assert sheet.text.tolist() == [texts[row] for row in sheet.index]
        assert sheet.picked.tolist() == ["flagged"] * (len(sheet) - 100) + ["random"] * 100
    drawn = np.array([sheet.index[-100:] for sheet in sheets])
    assert (drawn % 10 == 0).mean() == pytest.approx(0.1, abs=0.012)
    assert drawn[:, :10].mean() == pytest.approx(500, abs=40)  # its first rows are a sample too
    flags = sheets[0][sheets[0].picked == "flagged"]
    assert flags.theme.unique().tolist() == [1, 2, 3, 0]
    assert flags.typicality[flags.theme == 1].is_monotonic_decreasing


def test_under_drift_the_sample_comes_first(router, tmp_path):
    page, sheet = save_review(router, *findings(1000, 0, drift=True), tmp_path)
    assert set(pd.read_csv(sheet).picked[:100]) == {"random"}
    assert 0 < words(page).index("marked “random”") < words(page).index("marked “flagged”")
    assert "labelling is optional" not in words(page)


def test_a_quiet_batch_has_no_themes_and_needs_no_review(router, tmp_path):
    page, _ = save_review(router, *findings(200, 0), tmp_path)
    assert "labelling is optional" in words(page) and "What is it about" not in words(page)


def test_texts_stay_texts_and_the_page_needs_nothing_else(router, tmp_path):
    found, texts = findings(60, text=HOSTILE)
    columns = pd.DataFrame({HOSTILE: texts})
    page, sheet = save_review(router, found, texts, tmp_path, columns, title=HOSTILE)
    parser, tags = HTMLParser(), []
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page.read_text(encoding="utf-8"))
    assert not {"script", "link", "a", "iframe"} & {tag for tag, _ in tags}
    assert [x["src"][:5] for _, x in tags if "src" in x] == ["data:"]
    assert texts[0] in words(page) and "<novel>" in words(page)
    cells = pd.read_csv(sheet, header=None, dtype=str).stack().dropna()
    assert not cells.str.startswith("=").any()
    assert sorted(read_texts(sheet, "text", "label")[0]) == sorted(texts)


def test_the_page_stays_small_for_a_large_batch(router, tmp_path):
    found, texts = findings(100_000, themes=300)
    times = pd.date_range("2020-01-01", periods=len(texts), freq="10min")
    page, sheet = save_review(router, found, texts, tmp_path, times=times)
    assert page.stat().st_size < 400_000 and "all 300 themes" in words(page)
    assert pd.read_csv(sheet).theme.nunique() == 301


@pytest.mark.parametrize("size", [0, 1, 12])
def test_a_tiny_batch_gets_a_page(router, tmp_path, size):
    page, sheet = save_review(router, *findings(size), tmp_path)
    assert "First." in words(page) and len(pd.read_csv(sheet)) == size


def test_one_mail_many_times_has_no_map(router, tmp_path):
    found, texts = findings(50)
    page, _ = save_review(router, replace(found, vectors=np.ones((50, 4))), texts, tmp_path)
    assert "<img" not in page.read_text(encoding="utf-8")


def test_the_map_keeps_similar_texts_together():
    kinds = pd.Series([1] * 20 + [-1] * 80)
    vectors = np.random.default_rng(0).normal(size=(100, 8)) + 6 * kinds.to_numpy()[:, None]
    points = review.map_points(vectors, kinds).sort_index()[["x", "y"]].to_numpy()
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1]
    assert kinds[nearest].tolist() == kinds.tolist()


@pytest.mark.parametrize(
    ("step", "period"),
    [("5min", "hour"), ("4h", "day"), ("1D", "week"), ("5D", "month"), ("30D", "year")],
)
def test_the_period_fits_the_span_whatever_one_mistyped_year_says(step, period):
    times = pd.Series(pd.date_range("2024-03-01", periods=200, freq=step))
    times[7], times[8] = pd.Timestamp("1924-03-01"), pd.NaT
    name, counts = review.count_by_period(times, pd.Series([1] * 50 + [-1] * 150))
    assert (name, counts[1].sum(), counts[-1].sum()) == (period, 48, 150)
    assert counts[1].iloc[0] > 0 == counts[1].iloc[-1]


def test_a_stray_text_does_not_move_a_themes_dates(router, tmp_path):
    times = ["2 Jan 2024"] + ["21 Mar 2024"] * 199 + ["25 Mar 2024"] * 200
    page, _ = save_review(router, *findings(400, 1), tmp_path, times=times)
    assert "mostly 21 Mar 2024 to 25 Mar 2024" in words(page)


def test_a_series_may_have_any_index(router, tmp_path):
    texts = BATCH.text.set_axis(["same"] * len(BATCH))
    found = router.discover(texts)
    sheet = pd.read_csv(save_review(router, found, texts, tmp_path, BATCH[["id"]])[1])
    assert sheet.text.tolist() == BATCH.set_index("id").text[sheet.id].tolist()
    with pytest.raises(InputError, match="a row for each text"):
        save_review(router, found, texts[1:], tmp_path)


def test_the_page_names_the_models_own_label_for_junk(tmp_path):
    numbered = NoveltyClassifier("lexical").fit(PAST.text, pd.factorize(PAST.label)[0])
    assert "-1 , for junk" in words(save_review(numbered, *findings(5), tmp_path)[0])


def test_the_command_writes_the_verdict_the_counts_and_the_inputs_columns(run):
    said = run("discover model inbox.csv --time sent --out out")
    assert said.out.startswith(
        re.search("<h1>(.*)</h1>", unescape(contents("out")["review.html"].decode()))[1]
    )
    assert said.out.endswith(f"textnovelty learn model {Path('out/review.csv')}\n")
    given = pd.read_csv("inbox.csv", dtype=str)
    assert f"2024-03-25 {(given.Sent == '25/03/2024').sum()} " in words("out/review.html")
    sheet = pd.read_csv("out/review.csv", dtype={"Ref": str})
    ours = sheet[["Ref", "text", "Sent", "input_Label"]]
    assert ours.values.tolist() == given.loc[sheet.row - 1].values.tolist()
    assert sheet.label.isna().all()


def test_groups_and_the_false_discovery_rate_reach_discover(run, monkeypatch):
    seen, real = [], NoveltyClassifier.discover
    monkeypatch.setattr(
        NoveltyClassifier, "discover", lambda *given: seen.append(given) or real(*given)
    )
    run("discover model inbox.csv --group ref --false-discovery-rate 0.2")
    assert (seen[0][2][:2], seen[0][3]) == (["00000", "00001"], 0.2)


def test_a_workbook_gets_a_workbook_in_place_of_the_old_sheet(run):
    run("discover model inbox.csv --out out")
    pd.read_csv("inbox.csv", dtype=str).to_excel("inbox.xlsx", index=False)
    run("discover model inbox.xlsx --out out")
    assert sorted(Path("out").glob("review.*")) == [
        Path("out/review.html"),
        Path("out/review.xlsx"),
    ]
    assert all(len(ref) == 5 for ref in read_texts("out/review.xlsx", "Ref", False)[0])


@pytest.mark.parametrize("out", ["out", "out/review.csv"])
@pytest.mark.parametrize("change", ["labelled", "saved by Excel", "column renamed"])
def test_labels_are_never_overwritten(run, change, out):
    run("discover model inbox.csv --out out")
    sheet = pd.read_csv("out/review.csv", dtype=str)
    sheet.loc[len(sheet) - 1, "label"] = "café"
    sheet = sheet.rename(columns={"label": "Queue"}) if change == "column renamed" else sheet
    how = {"sep": ";", "encoding": "cp1252"} if change == "saved by Excel" else {}
    sheet.to_csv("out/review.csv", index=False, **how)
    before = contents("out")
    assert "labels that would be lost" in run(f"discover model inbox.csv --out {out}", 2).err
    assert contents("out") == before


def test_labels_saved_during_a_run_are_kept(run, monkeypatch):
    run("discover model inbox.csv --out out")
    labelled, real = "text,label\nHello,billing\n", review.render

    def render(*given, **content):
        Path("out/review.csv").write_text(labelled)
        return real(*given, **content)

    monkeypatch.setattr(review, "render", render)
    run("discover model inbox.csv --out out", 2)
    assert Path("out/review.csv").read_text() == labelled


def test_a_full_disk_leaves_the_old_review(run, monkeypatch):
    run("discover model inbox.csv --out out")
    before = contents("out")

    def full(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(review, "replacing", full)  # the page is written after the sheet
    run("discover model inbox.csv --false-alarm-rate 0.3 --out out", 1)
    assert contents("out") == before


def test_an_open_date_order_is_asked_before_any_work(run, monkeypatch):
    pd.read_csv("inbox.csv").assign(Sent="03/04/2024").to_csv("inbox.csv", index=False)
    with monkeypatch.context() as patch:
        patch.delattr(NoveltyClassifier, "discover")
        assert "--date-order dmy" in run("discover model inbox.csv --time Sent --out out", 2).err
    run("discover model inbox.csv --time Sent --date-order dmy --out out")
    assert f"2024-04-03 {len(BATCH)} " in words("out/review.html")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--out out --time When", "no time column 'When'"),
        ("--out out --time Label", "Expected dates"),
        ("--out out --date-order dmy", "--time"),
        ("--out out --false-discovery-rate 5", "between 0 and 1"),
        ("--out out.csv --time Sent", "Name a folder"),
        ("--time Sent", "Name a folder"),
        ("--out out.xls", "Name a file in"),
        ("--out .", "holds the input"),
        ("--out model", "is the input"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(run, options, said):
    assert said in run(f"discover model inbox.csv {options}", 2).err.splitlines()[-1]
    assert not list(Path().glob("out*"))


def test_a_reviewed_sheet_teaches_the_model(run):
    run("discover model inbox.csv --out out")
    sheet = pd.read_csv("out/review.csv", dtype=str)
    wanted = sheet.input_Label.isin([*PAST.label, "drone_insurance"])
    sheet["label"] = sheet.input_Label.where(wanted, "<novel>")
    sheet.to_csv("out/review.csv", index=False)
    run("learn model out/review.csv")
    taught = load("model")
    assert set(taught.classes_) == {*PAST.label, "drone_insurance"}
    assert taught.predict(["Can I insure my drone?"]).tolist() == ["drone_insurance"]


def test_make_run_shows_a_class_being_learned_and_can_be_repeated(tmp_path, capsys):
    for _ in range(2):
        show_loop.main(tmp_path)
    assert int(re.findall(r"routes (\d+) to their class", capsys.readouterr().out)[-1]) >= 30
    assert "Closest known class" in words(tmp_path / "review/review.html")
