"""The study end to end on the bundled sample, and the paper's facts on the real Reuters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from textnovelty import InputError, TextCNNClassifier, textcnn
from textnovelty.corpora import reuters_topics
from textnovelty.reproduce import cooccurrence, reproduce
from textnovelty.training.loop import Schedule


def test_an_interrupted_study_resumes(tmp_path, monkeypatch):
    real, trained = textcnn.train, []

    def briefly(network, data, validation, schedule, seed):
        trained.append(network.classes)
        if len(trained) == 5:
            raise KeyboardInterrupt
        return real(network, data, validation, Schedule(max_steps=40), seed)

    monkeypatch.setattr(textcnn, "train", briefly)
    with pytest.raises(KeyboardInterrupt):
        reproduce(["sample"], tmp_path)
    reproduce(["sample"], tmp_path)
    assert trained == [8, 8, 8, 7, 7, 7, 7]  # only the interrupted run began twice

    table3, table4 = (pd.read_csv(tmp_path / f"table{n}.csv") for n in (3, 4))
    assert table3.setup.tolist() == ["ND", "B", "MU", "DU", "DMU"]
    assert table3.model_uncertainty.notna().tolist() == [False, False, True, False, True]
    assert table3.data_uncertainty.notna().tolist() == [False, False, False, True, True]
    assert sorted(table4["rank"].dropna()) == list(range(1, 15))
    assert (tmp_path / "figure2.png").read_bytes().startswith(b"\x89PNG")


def test_an_unknown_corpus_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="choose from reuters"):
        reproduce(["sample", "routers"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.corpus("reuters")
def test_acq_is_the_frequent_topic_that_stands_alone():
    acq = cooccurrence(reuters_topics()).iloc[1]
    assert (acq.topic, round(acq.alone, 3)) == ("acq", 0.967)


@pytest.mark.corpus("reuters")
def test_a_short_training_learns_reuters():
    from textnovelty import load_corpus

    corpus = load_corpus("reuters")
    train, test = corpus.query("split == 'train'"), corpus.query("split == 'test'")
    model = TextCNNClassifier("B", max_steps=750).fit(train.text, train.label)
    assert model.score(test.text, test.label) > 0.8


def phrases(count, seed):
    "Random words around a phrase whose order gives the class. A fifth of the labels are random."
    random, words = np.random.default_rng(seed), [a + b for a in "bdfgklmnp" for b in "aeiou"]
    classes, orders = random.integers(3, size=count), ["not my car", "car not my", "my car not"]
    texts = [
        " ".join([*random.choice(words, 6), orders[c], *random.choice(words, 3)]) for c in classes
    ]
    return texts, np.where(random.random(count) < 0.2, random.integers(3, size=count), classes)


@pytest.mark.parametrize(
    ("setup", "losses"),
    [("ND", [1.02, 0.02999, 0.6501, 0.4732]), ("DMU", [1.092, 0.2308, 0.5542, 0.513])],
)
def test_the_papers_training_keeps_its_course(setup, losses):
    """The first and last training loss, and the last and best validation loss, are those of the
    code that made the published tables. If they are meant to change, run the study again."""
    model = TextCNNClassifier(setup, max_steps=120, device="cpu", precision="float32")
    training, validation = model.fit(*phrases(256, 0), phrases(128, 1)).history_.to_numpy().T
    assert [*training[[0, -1]], validation[-1], validation.min()] == pytest.approx(
        losses, rel=0.003
    )
    texts, labels = phrases(128, 1)
    assert model.score(texts, labels) > 0.8
    if setup == "ND":  # which overfits, so the weights that stay must be the best epoch's
        assert log_loss(labels, model.predict_proba(texts)) == pytest.approx(validation.min(), 1e-3)
