"""The paper's classifier and the methods around it, on awkward inputs; its loss and its loop."""

import pickle
import re
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from torch.nn import functional

from textnovelty import InputError, NoveltyClassifier, TextCNNClassifier, load, load_corpus
from textnovelty.core.errors import DataWarning
from textnovelty.corpora import load_sample
from textnovelty.ensembles import Ensemble, TemperatureScaled
from textnovelty.explain import explain
from textnovelty.feature_scores import FeatureScored
from textnovelty.losses import attenuated_loss
from textnovelty.metrics import expected_calibration_error
from textnovelty.network.architecture import TextCNN
from textnovelty.network.tokens import Vocabulary, token_spans
from textnovelty.training.loop import Labelled, Schedule, train
from textnovelty.training.steps import StaticStep, Step

TEXTS, LABELS = load_sample()
TOPICS = {
    "car": ["engine", "tyre", "bumper", "driver", "garage", "motorway"],
    "home": ["roof", "kitchen", "window", "boiler", "garden", "ceiling"],
    "trip": ["flight", "hotel", "luggage", "beach", "airport", "passport"],
}


def easy(topics, count=60, seed=0):
    random = np.random.default_rng(seed)
    labels = [topic for topic in topics for _ in range(count)]
    return [" ".join(random.choice(TOPICS[label], 8)) for label in labels], labels


def quick(setup="DMU", **settings):
    return TextCNNClassifier(setup, **{"max_steps": 30} | settings)


MODELS = {name: quick(name) for name in ["ND", "B", "MU", "DU", "DMU"]} | {
    "concrete": quick("MU", learn_dropout=True),
    "ensemble": Ensemble(quick("B"), members=2),
    "temperature": TemperatureScaled(quick("B")),
    **{name: FeatureScored(quick("B"), name) for name in ["energy", "mahalanobis", "neighbours"]},
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return clone(MODELS[request.param]).fit(*easy(TOPICS))


def test_tokens_are_those_of_the_papers_pattern():
    random = np.random.default_rng(0)
    for _ in range(500):
        text = "".join(random.choice(list("ab1_é中 \n\u00a0.,-'!😀\u0301"), random.integers(25)))
        found = [
            text[a:b] for a, b in token_spans(text, split_characters=False, read_symbols=False)
        ]
        assert found == re.findall(r"\b\w\S+\b", text)


def test_the_vocabulary_is_the_commonest_training_tokens_with_case_kept():
    vocabulary = Vocabulary.fit(["car car car Car", "(Car) van"], size=2)
    assert vocabulary.encode(["van Car car, ca", "r"]).ids.tolist() == [0, 2, 1, 0, 0] + [0] * 5


def test_blank_and_short_texts_give_finite_rows(model):
    texts = ["", "  ", "!!!", None, float("nan"), "hi", "roof", "asdkjh qwe", "请问我的账户"]
    assert np.isfinite(model.uncertainty(texts)).all(axis=None)
    np.testing.assert_allclose(model.predict_proba(texts).sum(axis=1), np.ones(9), atol=1e-12)
    assert model.recognises(texts).tolist() == [text == "roof" for text in texts]


def test_no_texts_and_one_bare_string(model):
    assert model.predict_proba([]).shape == (0, 3)
    assert len(model.uncertainty([])) == len(model.novelty_score([])) == len(model.predict([])) == 0
    assert len(model.recognises([])) == 0
    assert model.predict("roof and kitchen window").tolist() == ["home"]


def test_a_score_does_not_depend_on_the_batch(model):
    texts = [*easy(TOPICS, 100, seed=1)[0], "hi", "roof tyre " * 1000]
    together = model.uncertainty(texts).to_numpy()
    order = np.random.default_rng(0).permutation(len(texts))
    fresh = pickle.loads(pickle.dumps(model))
    for row in (0, 150, 300, 301):
        np.testing.assert_allclose(fresh.uncertainty([texts[row]]), together[[row]], 1e-5, 1e-5)
    shuffled = fresh.uncertainty([texts[row] for row in order])
    np.testing.assert_allclose(shuffled, together[order], 1e-5, 1e-5)


def test_containers(model):
    texts = ["roof window", "hotel beach"]
    for given in (tuple(texts), np.array(texts), iter(texts), pd.Series(texts, index=[7, 3])):
        np.testing.assert_array_equal(model.predict_proba(given), model.predict_proba(texts))
    assert model.uncertainty(pd.Series(texts, index=["b", "a"])).index.tolist() == ["b", "a"]


def test_the_end_of_a_long_document_counts(model):
    texts = ["lorem ipsum " * 5000 + " ".join(words * 3) for words in TOPICS.values()]
    assert model.predict(texts).tolist() == list(TOPICS)


@pytest.mark.parametrize("name", MODELS)
def test_novel_texts_score_higher(name):
    model = clone(MODELS[name]).fit(*easy(["car", "home"]))
    texts, labels = easy(TOPICS, seed=1)
    novel = np.array(labels) == "trip"
    assert roc_auc_score(novel, model.novelty_score(texts)) > 0.95
    table = model.uncertainty(texts)
    assert roc_auc_score(novel, table.entropy) > 0.95 < roc_auc_score(novel, -table.softmax_score)


@pytest.mark.parametrize("name", ["concrete", "ensemble", "temperature", "mahalanobis"])
def test_every_method_saves_and_loads(name, tmp_path):
    texts, labels = easy(TOPICS, 40)
    classifier = NoveltyClassifier(MODELS[name]).fit(texts, labels)
    loaded = load(classifier.save(tmp_path / "model"))
    pd.testing.assert_frame_equal(loaded.assess(texts), classifier.assess(texts), atol=1e-4)


@pytest.mark.parametrize(
    "names",
    [[10, 2, 7], ["z", "a", "m"], [True, False], pd.Categorical(["z", "a"], ["z", "q", "a"])],
)
def test_labels_come_back_as_given(names):
    texts, _ = easy(list(TOPICS)[: len(names)])
    labels = pd.Series(names).repeat(60)
    model = quick().fit(texts, labels)
    predicted = model.predict(texts)
    assert predicted.tolist() == labels.tolist()
    assert type(predicted.tolist()[0]) is type(labels.tolist()[0])
    assert (model.classes_[model.predict_proba(texts).argmax(axis=1)] == predicted).all()


def test_messy_training_rows_are_accounted_for():
    texts = ["engine tyre"] * 30 + ["roof", "", None, "hotel", "tyre"]
    labels = ["Car"] * 30 + ["home", "home", "home", None, "car "]
    with pytest.warns(DataWarning, match="2 rows with no text.*1 row with no label.*'car '"):
        assert quick().fit(texts, labels).classes_.tolist() == ["Car", "home"]


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, ["a", "a"], "only one class"),
        ({}, ["a"], "lengths differ"),
        ({"setup": "XL"}, ["a", "b"], "no setup 'XL'"),
        ({"dropout": 0.5}, ["a", "b"], "two rates"),
        ({"max_steps": 0}, ["a", "b"], "max_steps"),
        ({"device": "abacus"}, ["a", "b"], "device 'abacus'"),
        ({"precision": "half"}, ["a", "b"], "precision"),
        ({"kernels": "triton", "device": "cpu"}, ["a", "b"], "CUDA"),
    ],
)
def test_mistakes_are_named(settings, labels, message):
    with pytest.raises(InputError, match=message):
        quick(**settings).fit(["one text", "another text"], labels)


def test_scripts_without_spaces_are_learned():
    texts = [f"我的{thing}{event}" for thing in ("汽车", "房屋") for event in "坏旧没破丢毁"]
    model = quick().fit(texts, ["car"] * 6 + ["home"] * 6)
    assert model.predict(["他的汽车很好", "他的房屋很好"]).tolist() == ["car", "home"]


def test_a_class_without_training_texts_keeps_its_column():
    model = quick().fit(*easy(["car", "home"]), classes=["yen"])
    assert model.classes_.tolist() == ["car", "home", "yen"]
    assert model.predict_proba(["roof"]).shape == (1, 3)


def test_validation_texts_stay_out_of_the_vocabulary():
    model = quick().fit(*easy(["car", "home"]), validation=(["hotel beach"], ["car"]))
    assert not model.recognises(["hotel beach"])[0]


def test_a_seed_repeats_a_run_exactly_even_from_threads():
    results = {}

    def run(name, seed):
        results[name] = quick(random_state=seed).fit(TEXTS, LABELS).predict_proba(TEXTS)

    threads = [threading.Thread(target=run, args=pair) for pair in enumerate([1, 1, 2])]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (results[0] == results[1]).all()
    assert (results[0] != results[2]).any()


def test_grid_search():
    search = GridSearchCV(quick(), {"max_steps": [1, 40]}, cv=2).fit(TEXTS, LABELS)
    assert search.best_params_ == {"max_steps": 40}


def test_concrete_dropout_learns_its_rate():
    assert (
        quick("B", learn_dropout=True, max_steps=250).fit(TEXTS, LABELS).network_.dropout.after
        < 0.499
    )


def test_an_explanation_finds_the_planted_words():
    model = quick("B").fit(*easy(TOPICS))
    found = explain(model, "dear all of you out there, my roof boiler ceiling and so on and so on")
    assert found.label == "home"
    start, stop = found.words.loc[found.words.effect.idxmax(), ["start", "stop"]]
    assert found.text[start:stop] in TOPICS["home"]


@pytest.mark.parametrize("log_variance", [-200.0, -20.0, 0.0, 200.0])
def test_the_loss_survives_extreme_logits(log_variance):
    torch.manual_seed(0)
    mean = torch.tensor([[100.0, -100.0], [-100.0, 100.0], [1.0, 0.0]], requires_grad=True)
    spread, target = torch.full((3, 2), log_variance, requires_grad=True), torch.tensor([1, 1, 1])
    loss = attenuated_loss(mean, spread, target, torch.randn(3, 10, 2))
    assert all(x.isfinite().all() for x in (loss, *torch.autograd.grad(loss, [mean, spread])))
    if log_variance < 0:
        torch.testing.assert_close(loss, functional.cross_entropy(mean, target))


def test_a_confidence_of_one_is_binned():
    assert expected_calibration_error([0.95, 1.0], [1, 0]) == pytest.approx(0.475)


def labelled():
    vocabulary = Vocabulary.fit(TEXTS)
    return len(vocabulary), Labelled(
        vocabulary.encode(TEXTS), np.unique(LABELS, return_inverse=True)[1]
    )


@pytest.mark.parametrize(
    ("kernels", "device", "static"),
    [
        ("portable", "cpu", False),
        ("portable", "cpu", True),
        pytest.param("portable", "cuda", False, marks=pytest.mark.gpu),
        pytest.param("triton", "cuda", True, marks=pytest.mark.gpu),
    ],
)
def test_every_kind_of_step_learns_the_same(kernels, device, static):
    size, data = labelled()
    ours = TextCNN(size, 8, True, precision="float32")
    other = TextCNN(size, 8, True, kernels=kernels).to(device)
    start = ours.embedding.detach().clone()
    steps = (
        Step(ours, *data, 0.1),
        StaticStep(other, *data, 0.1, 32) if static else Step(other, *data, 0.1),
    )
    for rows in torch.arange(170).split(32):  # the last batch is short
        losses = [step(rows.to(step.device), rows.to(step.device)).item() for step in steps]
        assert losses[0] == pytest.approx(losses[1], abs=1e-3)
    seen = np.isin(np.arange(size), data.documents.take(np.arange(170)).ids) & (np.arange(size) > 0)
    for network in (ours, other):
        assert ((network.embedding.cpu() != start).any(dim=1).numpy() == seen).all()


def test_training_stops_after_its_patience():
    size, data = labelled()
    wrong = Labelled(data.documents, (data.targets + 1) % 8)
    history = train(TextCNN(size, 8), data, wrong, Schedule(patience=2))
    assert len(history) == history.validation.idxmin() + 2


@pytest.mark.gpu
@pytest.mark.parametrize("kernels", ["auto", "triton"])
def test_a_gpu_run_is_within_the_spread_of_cpu_runs(kernels):
    sample = load_corpus("sample").query("not novel")
    seen, test = sample.query("split != 'test'"), sample.query("split == 'test'")
    gpu = TextCNNClassifier(device="cuda", kernels=kernels).fit(seen.text, seen.label)
    cpu = [
        TextCNNClassifier(device="cpu", random_state=s).fit(seen.text, seen.label) for s in range(3)
    ]
    assert (
        gpu.score(test.text, test.label) > min(m.score(test.text, test.label) for m in cpu) - 0.03
    )
    on_gpu = gpu.predict_proba(test.text)
    moved = gpu.set_params(device="cpu").predict_proba(test.text)
    np.testing.assert_allclose(moved, on_gpu, atol=1e-4)
