"""The commands from end to end, and how they end when something goes wrong."""

import errno
import inspect
import io
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest

from textnovelty import NoveltyClassifier, load, read_texts, report
from textnovelty.cli import main
from textnovelty.corpora import load_corpus, load_sample, sample_path
from textnovelty.files import formats
from textnovelty.files.formats import read_chunks

RESULTS = ["predicted_label", "confidence", "novelty_score", "p_value", "is_novel", "reason"]
COMMAND = [sys.executable, "-c", "import sys, textnovelty.cli as c; sys.exit(c.main())"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
pytestmark = pytest.mark.filterwarnings("default::textnovelty.core.errors.DataWarning")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Files made from the sample, and a model trained on one of them."""
    folder = tmp_path_factory.mktemp("prepared")
    corpus = load_corpus("sample").rename(columns={"text": "Anfrage", "label": "Team"})
    corpus = corpus[["id", "Anfrage", "Team", "split", "novel"]]
    corpus[corpus.split == "train"].to_csv(folder / "train.csv", index=False, sep=";")
    corpus[corpus.split == "test"].to_csv(folder / "new.csv", index=False)
    corpus[corpus.split == "validation"].to_csv(folder / "reviewed.csv", index=False)
    letters = random.Random(0).choices("αβγδεζηθικλμνξοπρστυφχψω    ", k=1200)
    (folder / "alien.txt").write_text(textwrap.fill("".join(letters), 30), "utf-8")
    options = ["--model", "lexical", "--label", "team", "--text", "anfrage", "--keep-texts"]
    assert main(["train", str(folder / "train.csv"), "--out", str(folder / "model"), *options]) == 0
    return folder


@pytest.fixture
def run(prepared, tmp_path, monkeypatch, run_command):
    """Runs a command line in a fresh copy of those files, and returns its stdout and stderr."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return run_command


def contents():
    files = (path for path in Path().rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def test_predict_adds_the_librarys_results_to_each_row(run, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 50)
    said = run("predict model new.csv")
    scored, given = pd.read_csv(io.StringIO(said.out)), pd.read_csv("new.csv")
    pd.testing.assert_frame_equal(scored[given.columns], given)
    expected = load("model").assess(given.Anfrage).rename(columns={"label": "predicted_label"})
    pd.testing.assert_frame_equal(scored[RESULTS], expected[RESULTS], check_dtype=False, atol=1e-5)
    assert f"{len(given)} texts" in said.err and said.err.count("Note:") == 1


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "xlsx"])
def test_lines_from_stdin_with_evidence(run, monkeypatch, suffix):
    lines = ["", "!!!", "I was charged twice this month", "=1+1", "xqzjk wvvpf"]
    monkeypatch.setattr(formats, "CHUNK_ROWS", 2)  # the first chunk has no evidence at all
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
    assert run(f"predict model - --evidence 1 --out scored.{suffix}").out == ""
    scored = pd.concat(read_chunks(Path(f"scored.{suffix}")), ignore_index=True)
    assert scored.text.fillna("").tolist() == lines
    assert scored.reason[[0, 1, 2, 4]].tolist() == ["empty", "empty", "known", "novel"]
    assert scored.predicted_label[2] == scored.evidence_1_label[2] == "billing"


def test_a_file_with_no_rows_and_one_scored_before(run):
    Path("none.csv").write_text("id,text\n")
    assert run("predict model none.csv").out.startswith("id,text,predicted_label,")
    run("predict model new.csv --out once.csv")
    said = run("predict model once.csv --text Anfrage --false-alarm-rate 0.3 --out twice.csv")
    once, twice = pd.read_csv("once.csv"), pd.read_csv("twice.csv")
    pd.testing.assert_frame_equal(twice[once.columns], once)
    assert twice["is_novel.1"].sum() > once.is_novel.sum() and "is_novel.1" in said.err


def test_the_summary_tells_new_classes_from_chance(run):
    assert "far more than chance" not in run("predict model reviewed.csv").err
    assert "far more than chance" in run("predict model alien.txt").err


def test_calibrate_keeps_the_texts_and_objects_to_novel_ones(run):
    before = contents()
    assert "--force" in run("calibrate model alien.txt", 2).err and contents() == before
    run("calibrate model reviewed.csv --false-alarm-rate 0.1")
    model = load("model")
    assert model.assess(read_texts("reviewed.csv", "Anfrage", False)[0], 1).is_novel.mean() <= 0.1
    assert (len(model.reference_), model.false_alarm_rate) == (80, 0.1)


def test_a_labelled_theme_becomes_a_class(run):
    assert "drone" in run("discover model new.csv --false-alarm-rate 0.3 --out themes.xlsx").out
    themes = pd.read_excel("themes.xlsx", engine="openpyxl")
    given = pd.read_csv("new.csv").loc[themes.row - 1].rename(columns={"Anfrage": "text"})
    assert themes[given.columns].values.tolist() == given.values.tolist()
    themes["label"] = themes.keywords.str.contains("drone", na=False).map({True: "drones"})
    themes.to_excel("themes.xlsx", index=False)
    assert "would be lost" in run("discover model new.csv --out themes.xlsx", 2).err
    run("train train.csv themes.xlsx --text Anfrage --label Team --model lexical --out model")
    assert load("model").assess(["Can I insure a drone?"]).label.tolist() == ["drones"]
    assert not list(Path("model").glob("texts*"))  # they were kept for the old model only


def test_train_passes_its_options_on(run):
    run(
        f"train {sample_path()} --out new/m --model lexical --strict --false-alarm-rate .1 --seed 3"
    )
    saved = load("new/m")
    assert (saved.strict, saved.false_alarm_rate, saved.model_.random_state) == (True, 0.1, 3)


def test_themes_keep_columns_whose_names_are_taken(run):
    table = pd.read_csv("new.csv").rename(columns={"Team": "Label", "id": "row"})
    table.to_csv("new.csv", index=False)
    for _ in range(2):  # the input's own labels are no reason to refuse the second run
        run("discover model new.csv --false-alarm-rate 0.3 --out themes.csv")
    themes = pd.read_csv("themes.csv")
    assert themes.input_Label.tolist() == table.Label[themes.row - 1].tolist()
    themes.assign(label="new").to_csv("themes.csv", index=False)
    run("train train.csv themes.csv --text 2 --label 3 --group id --model lexical --out model")
    assert set(load("model").classes_) == {"new", *pd.read_csv("train.csv", sep=";").Team}
    assert load("model").columns_ == {"text": "Anfrage", "label": "Team", "group": "id"}


def test_a_model_reads_the_column_that_it_was_trained_on(run):
    expected = run("predict model new.csv").out
    table = pd.read_csv("new.csv")
    table.assign(text=table.Anfrage[::-1].tolist()).to_csv("both.csv", index=False)
    said = run("predict model both.csv")
    scores = [pd.read_csv(io.StringIO(out)).novelty_score for out in (expected, said.out)]
    assert scores[0].equals(scores[1]) and "'Anfrage', as in training" in said.err
    assert "'Anfrage', as in" in run("discover model both.csv").err
    assert "'Anfrage', as in" in run("calibrate model both.csv").err
    table.rename(columns={"Anfrage": "Frage"}).to_csv("other.csv", index=False)
    assert "texts from the column 'Frage'" in run("predict model other.csv").err


@pytest.mark.parametrize("command", ["predict", "discover", "calibrate"])
def test_a_missing_remembered_column_is_named(run, command):
    pd.read_csv("reviewed.csv").rename(columns={"Anfrage": "text"}).to_csv("x.csv", index=False)
    said = run(f"{command} model x.csv").err
    assert "x.csv lacks the column 'Anfrage' that was used in training" in said
    assert said.count("Took the texts from the column 'text'") == 1
    assert "lacks" not in run(f"{command} model x.csv --text text").err
    pd.read_csv("x.csv").text.to_csv("alone.csv", index=False)
    assert "lacks the column 'Anfrage'" in run("predict model alone.csv").err
    assert "lacks" not in run("predict model alien.txt").err


def test_a_report_guards_formulas_in_its_tables_without_a_note(run):
    table = pd.read_csv("train.csv", sep=";").replace({"Team": {"billing": "=billing"}})
    table.to_csv("x.csv", index=False)
    options = "--text Anfrage --label Team --model lexical --max-trials 2"
    assert "apostrophe" not in run(f"evaluate x.csv {options} --out report").err
    assert "'=billing" in Path("report/classes.csv").read_text(encoding="utf-8")


def test_a_headerless_file_with_its_own_quotes(run):
    table = pd.read_csv("train.csv", sep=";")[["Anfrage", "Team"]]
    table.to_csv("bare.txt", sep=";", quotechar="'", header=False, index=False)
    layout = "--no-header --delimiter ; --quote '"
    run(f"train bare.txt {layout} --text 1 --label 2 --model lexical --out m")
    run(f"predict m bare.txt {layout} --out scored.csv")
    assert pd.read_csv("scored.csv")["1"].tolist() == table.Anfrage.tolist()


def test_training_again_keeps_the_rate_and_says_what_is_lost(run):
    again = "train train.csv --text Anfrage --label Team --model lexical --out model"
    run("calibrate model reviewed.csv --false-alarm-rate 0.1")
    assert "calibration of the old model no longer applies" in run(again).err
    said = run(f"{again} --strict")
    assert "0.1" in said.out and "Kept" in said.err and "calibration" not in said.err
    run(f"{again} --false-alarm-rate 0.2")
    assert (load("model").strict, load("model").false_alarm_rate) == (True, 0.2)
    run(f"{again} --no-strict")
    assert (load("model").strict, load("model").false_alarm_rate) == (False, 0.2)


def test_calibrate_leaves_out_unknown_classes(run):
    table = pd.read_csv("new.csv")
    table[~table.novel].drop(columns="Team").assign(category="mail").to_csv("known.csv")
    assert "Ignored the column 'category'" in run("calibrate model known.csv").err
    expected = load("model").reference_
    assert f"{table.novel.sum()} " in run("calibrate model new.csv").err
    assert load("model").reference_ == pytest.approx(expected, abs=1e-5)


def test_options_reach_the_library(run, monkeypatch):
    calls = {}

    def spy(owner, name):
        real = getattr(owner, name)

        def call(*arguments, **options):
            calls.setdefault(name, inspect.signature(real).bind(*arguments, **options).arguments)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, call)

    spy(NoveltyClassifier, "fit"), spy(NoveltyClassifier, "calibrate"), spy(report, "evaluate")
    options = "--text Anfrage --label Team --group id --model lexical --device cpu"
    run(f"train train.csv {options} --out m")
    run("calibrate m reviewed.csv")
    run(f"evaluate train.csv {options} --test new.csv --max-trials 1 --out r")
    ids = {"fit": "train.csv", "calibrate": "reviewed.csv", "evaluate": "train.csv"}
    for name, file in ids.items():
        assert calls[name]["groups"] == read_texts(file, "id", False)[0]
    assert (
        calls["fit"]["self"].model.device
        == calls["evaluate"]["model"]["lexical"].model.device
        == "cpu"
    )
    assert "train.csv, tested on new.csv" in Path("r/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("--hold-out billing --hold-out cancellation", 2),
        ("--known-share 0.75 --max-trials 1", 2),
        (f"--novel {sample_path(novel=True)}", 1),
        ("--test new.csv", 4),
    ],
)
def test_evaluate_with_each_protocol(run, options, rows):
    said = run(f"evaluate train.csv --text Anfrage --label Team --model lexical --out r {options}")
    table = pd.read_csv("r/novelty.csv")
    assert len(table) == rows and table.auroc.mean() > 0.5
    assert "100" in said.out and Path(said.out.split()[-1]).read_text("utf-8").count("<html") == 1


def test_reproduce_prints_both_tables(run, monkeypatch):
    calls = []

    def reproduce(*arguments):
        calls.append(arguments)
        return {"table3": pd.DataFrame({"acc": [0.123456]}), "table4": pd.DataFrame({"pcc": [0.5]})}

    monkeypatch.setattr("textnovelty.reproduce.reproduce", reproduce)
    out = run("reproduce reuters semeval --out r --seeds 3 --jobs 2").out
    assert calls == [(["reuters", "semeval"], Path("r"), 3, 2, None, "auto", "auto")]
    assert "0.1235" in out and "pcc" in out


MISTAKES = {
    "trian": "No such command",
    "train train.csv": "--out",
    "train absent.csv --out m": "no file or folder absent.csv",
    "train train.csv --out m --text Anfrage --label Queue": "Choose from 'id'",
    "train train.csv --out m --text Anfrage --label Team --model best": "no model 'best'",
    "train train.csv --out m --text Anfrage --label Team --model B --encoder e": "no encoder",
    "train train.csv --out m --text Anfrage --label Team --false-alarm-rate 5": "between 0 and 1",
    "train train.csv --out train.csv": "is the input",
    "train train.csv --out .": "holds the input",
    "train mine --out mine/model": "lies in the input",
    "train train.csv --out mine": "did not write",
    "train train.csv --out new.csv": "is a file",
    "evaluate --out mine": "did not write",
    "evaluate --out r --hold-out billing --known-share 0.5": "at most one",
    "reproduce reuters --out mine": "did not write",
    "predict model new.csv --out new.csv": "is the input",
    "predict model new.csv --out mine/../link.csv": "is the input",
    "predict model new.csv --out model/textnovelty.json": "lies in the input",
    "predict model new.csv --out mine": "Name a file in .csv",
    "predict model new.csv --text Anfrage --false-alarm-rate 0.00001": "at least",
    "predict mine new.csv": "not a saved model",
    "predict model long.txt --out reviewed.csv": "row 2 of long.txt is past the limit",
    "predict model new.csv --device abacus": "no device 'abacus'",
    "discover model new.csv --device abacus": "no device 'abacus'",
    "calibrate model reviewed.csv --device abacus": "no device 'abacus'",
    "evaluate --out r --device abacus": "no device 'abacus'",
    "train train.csv --out m --text Anfrage --label Team --device abacus": "no device 'abacus'",
    "train train.csv --out m --text Anfrage --label Team --group Thread": "no group column",
    "train train.csv --out m --text Anfrage --label Anfrage": "different columns",
    "discover model new.csv --out new.csv": "is the input",
    "calibrate modle reviewed.csv": "not a saved model",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_gets_one_line_and_changes_nothing(run, line):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("mine")
    Path("long.txt").write_text("Hello\n" + "x" * 1_000_001)
    os.link("new.csv", "link.csv")
    before, names = contents(), set(os.listdir())
    said = run(line, status=2)
    assert said.out == "" and said.err.count("\n") == 1 and MISTAKES[line] in said.err
    assert contents() == before and set(os.listdir()) == names


TRAIN = "train new.csv --text Anfrage --label Team --model lexical --out model"
PREDICT = "predict model new.csv --text Anfrage --out reviewed.csv"
FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("line", "where", "call", "error", "status"),
    [
        (TRAIN, (NoveltyClassifier, "fit"), 1, KeyboardInterrupt(), 130),
        (TRAIN, (NoveltyClassifier, "fit"), 1, MemoryError(), 1),
        (TRAIN, (os, "fsync"), 1, KeyboardInterrupt(), 130),
        (TRAIN, (os, "fsync"), 2, FULL, 1),
        (PREDICT, (NoveltyClassifier, "assess"), 3, KeyboardInterrupt(), 130),
        (PREDICT, (os, "fsync"), 1, FULL, 1),
    ],
)
def test_a_failure_leaves_what_was_there(run, monkeypatch, line, where, call, error, status):
    real, calls = getattr(*where), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise error
        return real(*arguments)

    monkeypatch.setattr(formats, "CHUNK_ROWS", 50)
    monkeypatch.setattr(*where, failing)
    before = contents()
    assert run(line, status).err.count("\n") == 1 and contents() == before


def test_help_imports_nothing_heavy():
    script = "import sys, json, textnovelty.cli as c; c.main(['train', '--help'])\n"
    script += "print(json.dumps(list(sys.modules)))"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "--false-alarm-rate" in out
    assert not {"numpy", "pandas", "torch", "sklearn"} & set(json.loads(out.splitlines()[-1]))


@posix
@pytest.mark.parametrize(("ending", "status"), [("pipe", 141), (signal.SIGTERM, 130)])
def test_a_real_process_ends_cleanly(run, ending, status):
    Path("many.txt").write_text("\n".join(load_sample()[0] * 12), "utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"TQDM_DISABLE": "1"}
    with subprocess.Popen(
        [*COMMAND, "predict", "model", "many.txt"], env=environment, **pipes
    ) as process:
        assert process.stdout.readline().startswith(b"text,predicted_label")
        if ending == "pipe":
            process.stdout.close()
        else:
            process.send_signal(ending)
            process.stdout.read()
        assert process.stderr.read() == (b"" if ending == "pipe" else b"Interrupted.\n")
    assert process.returncode == status


@pytest.mark.corpus("complaints")
def test_complaints_trains_saves_loads_and_scores(run):
    path = Path(os.environ["TEXTNOVELTY_DATA"], "complaints/complaints_sample.csv")
    said = run(f"train {path.parent} --out m --model lexical").err
    assert all(x in said for x in [path.name, "'Consumer complaint narrative'", "'Product'"])
    run(f"predict m {path} --out scored.csv")
    given, scored = (
        pd.concat(read_chunks(p), ignore_index=True) for p in (path, Path("scored.csv"))
    )
    pd.testing.assert_frame_equal(scored[given.columns], given)
    written = scored[scored.reason != "empty"]
    assert len(written) == 1532 and (written.predicted_label == written.Product).mean() > 0.8
