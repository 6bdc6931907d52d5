"""Saved models: whole or refused, free of pickles and of the training texts."""

import errno
import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import textnovelty
from textnovelty import InputError, NoveltyClassifier, load
from textnovelty.core.folders import MARKER, claim_folder
from textnovelty.corpora import load_sample
from textnovelty.models import storage

TEXTS, LABELS = (column[:60] for column in load_sample())
NEW = load_sample()[0][60:70]


@pytest.fixture(scope="module")
def clf():
    return NoveltyClassifier("lexical").fit(TEXTS, LABELS)


@pytest.fixture
def folder(clf, tmp_path):
    return clf.save(tmp_path / "model")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def edit_manifest(folder, **changes):
    manifest = json.loads((folder / MARKER).read_text())
    (folder / MARKER).write_text(storage._sealed(manifest | changes))


@pytest.mark.parametrize("kind", ["lexical", "default", "textcnn"])
def test_a_planted_policy_number_is_in_no_saved_file(kind, tmp_path):
    model = textnovelty.TextCNNClassifier("B", max_steps=2) if kind == "textcnn" else kind
    texts = [f"My policy number is ZK-48213977-QX. {TEXTS[0]}", *TEXTS[1:]]
    fitted = NoveltyClassifier(model).fit(texts, LABELS)
    fitted.assess(NEW, evidence=1)  # fills every cache there is
    secrets = [
        secret.encode(encoding)
        for secret in ("48213977", "ZK-4821", "zk-4821", TEXTS[1])
        for encoding in ("utf-8", "utf-16-le", "utf-32-le")
    ]
    kept = b"".join(contents(fitted.save(tmp_path, keep_texts=True)).values())
    assert secrets[0] in kept
    saved = b"".join(contents(fitted.save(tmp_path)).values())  # over the one that kept them
    assert not [secret for secret in secrets if secret in saved]
    with pytest.raises(InputError, match="keep_texts"):
        load(tmp_path).assess(NEW, evidence=1)


def test_a_new_process_gives_the_same_answers(clf, folder):
    script = (
        "import sys, textnovelty\nprint(*textnovelty.load(sys.argv[1]).novelty_score(sys.argv[2:]))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, folder, *NEW], text=True)
    np.testing.assert_allclose(np.array(output.split(), float), clf.novelty_score(NEW), atol=1e-6)


def test_nothing_is_unpickled(folder, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    assert len(load(folder).assess(NEW)) == len(NEW)
    assert {file.suffix for file in folder.glob("[!.]*")} == {".json", ".safetensors"}


@pytest.mark.parametrize("pattern", [MARKER, "arrays-*", "texts-*"])
@pytest.mark.parametrize("damage", ["missing", "cut"])
def test_a_missing_or_cut_file_fails_by_name(clf, tmp_path, pattern, damage):
    [file] = clf.save(tmp_path, keep_texts=True).glob(pattern)
    if damage == "missing":
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=file.name):
        load(tmp_path)


def test_a_newer_format_and_a_foreign_file_name_are_refused(folder):
    edit_manifest(folder, files=[{"name": "../notes.txt", "sha256": ""}])
    with pytest.raises(InputError, match="damaged"):
        load(folder)
    edit_manifest(folder, format_version=99)
    with pytest.raises(InputError, match=f"{MARKER} has format version 99"):
        load(folder)


def test_every_flipped_bit_of_the_manifest_is_refused(tmp_path):
    settings = {"classes": ["café", "car"], "rate": 1e-05}  # é and 1e have two spellings in JSON
    file = storage.write_model(tmp_path, storage.Contents(settings, {"x": np.ones(1)})) / MARKER
    good = file.read_bytes()
    for at, bit in product(range(len(good)), range(8)):
        file.write_bytes(good[:at] + bytes([good[at] ^ 1 << bit]) + good[at + 1 :])
        with pytest.raises(InputError, match=f"{MARKER} is damaged"):
            storage.read_model(tmp_path)
    file.write_bytes(good.replace(b"\n", b"\r\n"))  # as git may check it out on Windows
    assert storage.read_model(tmp_path).settings == settings


@pytest.mark.parametrize("version", [0, 1])
def test_an_older_version_number_does_not_switch_the_checksum_off(folder, version):
    manifest = json.loads((folder / MARKER).read_text()) | {"format_version": version}
    (folder / MARKER).write_text(json.dumps(manifest, indent=1))
    with pytest.raises(InputError, match=f"{MARKER} is damaged"):
        load(folder)


def test_a_saved_class_is_a_key_and_never_an_import_path(folder):
    settings = json.loads((folder / MARKER).read_text())["settings"]
    assert settings["class"] == "kernel.KernelClassifier"
    edit_manifest(folder, settings=settings | {"class": "ensembles.Wrapper"})
    with pytest.raises(InputError, match="has no model"):
        load(folder)


def test_a_model_that_answers_its_probes_differently_is_refused(clf, folder, monkeypatch):
    kind, embed = type(clf.model_), type(clf.model_).embed
    monkeypatch.setattr(kind, "embed", lambda self, texts: np.roll(embed(self, texts), 1, axis=1))
    with pytest.raises(InputError, match="probe texts"):
        load(folder)


@pytest.mark.parametrize("failing_write", [1, 2, 3])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_model_whole(clf, folder, monkeypatch, failing_write, error):
    before, writes = contents(folder), []
    other = NoveltyClassifier("lexical").fit(TEXTS[:40], LABELS[:40])

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) == failing_write:
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(error)):
        other.save(folder, keep_texts=True)
    pd.testing.assert_frame_equal(load(folder).assess(NEW), clf.assess(NEW))
    assert contents(folder) == before
    (folder / ".texts-0123456789ab.json.0a1b.part").write_text("left by a killed process")
    assert contents(clf.save(folder)) == before


@pytest.mark.parametrize("keep_texts", [False, True])
@pytest.mark.parametrize("step", ["replace", "unlink"])
def test_ctrl_c_at_any_step_leaves_texts_only_beside_a_model_that_has_them(
    clf, tmp_path, monkeypatch, keep_texts, step
):
    other, real = NoveltyClassifier("lexical").fit(TEXTS[:40], LABELS[:40]), getattr(Path, step)

    def interrupted(*args, **options):
        real(*args, **options)
        if next(countdown) == 0:
            raise KeyboardInterrupt

    for calls in range(2 + keep_texts):
        clf.save(tmp_path, keep_texts=not keep_texts)
        countdown = count(calls, -1)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, step, interrupted)
            other.save(tmp_path, keep_texts=keep_texts)
        has_texts = storage.read_model(tmp_path).texts is not None
        assert len(list(tmp_path.glob("*texts-*"))) == has_texts


def test_a_reader_overtaken_by_a_save_gets_the_new_model(folder, monkeypatch):
    other, get = NoveltyClassifier("lexical").fit(TEXTS[:40], LABELS[:40]), storage._get

    def overtaken(file, checksum):
        monkeypatch.setattr(storage, "_get", get)
        other.save(folder)
        return get(file, checksum)

    monkeypatch.setattr(storage, "_get", overtaken)
    assert len(load(folder).reference_) == 40


def test_a_folder_that_is_not_ours_is_refused_and_a_users_notes_survive(clf, folder, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for target in (tmp_path, tmp_path / "thesis.txt", tmp_path / "thesis.txt" / "model"):
        with pytest.raises(InputError, match="new or empty folder"):
            clf.save(target)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model", "thesis.txt"]
    shutil.copy(tmp_path / "thesis.txt", folder)
    assert contents(clf.save(folder))["thesis.txt"] == b"years of work"


def test_a_second_writer_is_kept_out(folder):
    def write():
        with claim_folder(folder, patience=0.05):
            pass

    with ThreadPoolExecutor(1) as other:
        with claim_folder(folder), pytest.raises(InputError, match="Another command"):
            other.submit(write).result()
        other.submit(write).result()


def test_a_pipeline_says_that_it_cannot_be_saved(tmp_path):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    with pytest.raises(InputError, match="cannot be saved safely"):
        NoveltyClassifier(pipeline).fit(TEXTS, LABELS).save(tmp_path / "model")
    assert not Path(tmp_path, "model").exists()


@pytest.mark.parametrize("names", [[10, 2], [True, False], [1.5, 0.5], ["007", "保险"]])
def test_labels_and_settings_survive(names, tmp_path):
    clf = NoveltyClassifier("lexical", np.float32(0.25), novel_label=-1).fit(TEXTS, names * 30)
    loaded = load(clf.calibrate(NEW, force=True).save(tmp_path))
    assert loaded.get_params() == clf.get_params()
    assert repr(loaded.predict([*TEXTS, ""])) == repr(clf.predict([*TEXTS, ""]))
    assert loaded.untouched_ and len(loaded.reference_) == len(NEW)
