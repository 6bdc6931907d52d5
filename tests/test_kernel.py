"""The default model: awkward inputs, left-out scores, large corpora, encoders and devices."""

import json
import pickle
import socket
import subprocess
import sys
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

from textnovelty import kernel
from textnovelty.core.errors import DataWarning, InputError
from textnovelty.corpora import load_corpus, load_sample
from textnovelty.features import encoder as encoders
from textnovelty.features.encoder import ENGLISH, MULTILINGUAL, Encoder
from textnovelty.gp import regression
from textnovelty.kernel import KernelClassifier

TEXTS, LABELS = (np.array(column, dtype=object) for column in load_sample())
NOVEL = load_sample(novel=True)[0]
TRAIN = np.arange(len(TEXTS)) % 4 != 0
LONG = " ".join(TEXTS[:120])


@pytest.fixture(scope="module", params=[None, "auto"], ids=["lexical", "default"])
def ready(request):
    return KernelClassifier(request.param, device="cpu").prepared([*TEXTS, *NOVEL])


@pytest.fixture(scope="module")
def model(ready):
    return clone(ready).fit(TEXTS[TRAIN], LABELS[TRAIN])


def save_tiny_encoder(folder, seed=0):
    "A small encoder with random weights that reads letters."
    import torch
    from transformers import BertConfig, BertModel, BertTokenizerFast

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *ascii_lowercase]
    tokens += [f"##{letter}" for letter in ascii_lowercase]
    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(tokens))
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 64}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


def invented_corpus(size, classes, seed, noise=0.0):
    "Texts of eight invented words, three of them typical of the class."
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list(ascii_lowercase), 6)) for _ in range(1000)])
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=size)
    own = 60 * labels[:, None] + rng.integers(80, size=(size, 3))
    rows = np.c_[own, rng.integers(1000, size=(size, 5))]
    wrong = rng.random(size) < noise
    return [" ".join(words[row]) for row in rows], np.where(wrong, rng.permutation(labels), labels)


def test_it_routes_known_texts_and_ranks_novel_ones_higher(model):
    accuracy, auroc = (0.85, 0.85) if model.encoders_ else (0.75, 0.7)
    assert model.score(TEXTS[~TRAIN], LABELS[~TRAIN]) > accuracy
    scores = model.novelty_score([*TEXTS[~TRAIN], *NOVEL])
    assert roc_auc_score(np.arange(len(scores)) >= (~TRAIN).sum(), scores) > auroc


def test_texts_it_cannot_judge_get_even_odds_and_the_top_score(model):
    odd = ["asdkjh qwpoiu zxmnbv", "Отмените мой полис", "请取消保险", "", " ", "!!!", None, np.nan]
    probabilities, novelty = model.predict_with_score(odd)
    np.testing.assert_allclose(probabilities, 1 / len(model.classes_))
    assert np.isfinite(novelty).all() and not model.recognises(odd).any()
    assert novelty.min() > model.novelty_score(NOVEL).max() - 1e-9
    assert model.recognises(TEXTS[~TRAIN]).all()


def test_any_container_works(model):
    texts = ["hi", TEXTS[0], "hi"]
    expected = model.novelty_score(texts)
    for given in (tuple(texts), np.array(texts), iter(texts), pd.Series(texts, [7, 3, 5])):
        np.testing.assert_allclose(model.novelty_score(given), expected)
    assert model.uncertainty(pd.Series(texts, [7, 3, 5])).index.tolist() == [7, 3, 5]
    assert model.predict("one bare string").shape == (1,)
    assert model.predict_proba([]).shape == (0, len(model.classes_))
    for method in (model.predict, model.embed, model.recognises, model.uncertainty):
        assert len(method([])) == 0
    np.testing.assert_allclose(np.linalg.norm(model.embed(texts), axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.15)])
def test_a_score_does_not_depend_on_the_batch(model, precision, tolerance, monkeypatch):
    monkeypatch.setattr(encoders, "has_bfloat16", lambda device: precision == "bfloat16")
    texts = [f"{text} Thanks." for text in TEXTS[:24]]
    alone = [model.predict_with_score([text]) for text in texts[:6]]
    together = model.predict_with_score([LONG, *texts[::-1]])
    for single, batch in zip(zip(*alone, strict=True), together, strict=True):
        np.testing.assert_allclose(np.concatenate(single), batch[:-7:-1], atol=tolerance)


def test_another_precision_moves_scores_within_the_stated_tolerance(model, monkeypatch):
    texts, answers = [f"Hello. {text}" for text in [*TEXTS[:16], *NOVEL[:16]]], []
    for precision in ("float32", "bfloat16"):
        monkeypatch.setattr(encoders, "has_bfloat16", lambda device, p=precision: p == "bfloat16")
        answers.append(model.predict_with_score(texts))
    np.testing.assert_allclose(answers[0][0], answers[1][0], atol=0.05)
    np.testing.assert_allclose(answers[0][1], answers[1][1], atol=0.15)


def test_the_end_of_a_long_document_counts(model):
    opening = "I am writing to you today, as I said that I would. " * 60
    topics = ["car_insurance", "travel_insurance", "cancellation"]
    endings = [" ".join(TEXTS[~TRAIN & (topic == LABELS)][:6]) for topic in topics]
    assert model.predict([opening + ending for ending in endings]).tolist() == topics


@pytest.mark.parametrize("names", [[10, 2, 7], ["b", "c", "a"], [True, False, True]])
def test_labels_come_back_as_given(names):
    texts, codes = invented_corpus(90, 3, seed=1)
    labels = [names[code] for code in codes]
    fitted = KernelClassifier(None).fit(texts, pd.Categorical(labels))
    for each in (fitted, KernelClassifier.from_state(*fitted.get_state())):
        assert each.classes_.tolist() == sorted(set(names))
        assert each.predict(texts).tolist() == labels
        assert type(each.predict(texts).tolist()[0]) is type(names[0])


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["red car", "wet roof"], ["car", "home"]),
        (["red car"] * 50 + ["wet roof"] * 50, ["car"] * 50 + ["home"] * 50),
        (["red car", "Red car!", "red car", "wet roof"], ["car", "car", "van", "home"]),
        (["red car", "red car", "red car"], ["car", "car", "home"]),
    ],
)
def test_degenerate_training_sets(texts, labels):
    fitted = KernelClassifier(None).fit(texts, labels)
    probabilities, novelty = fitted.predict_with_score(["red car", "wet roof"])
    assert np.isfinite(novelty).all() and np.allclose(probabilities.sum(axis=1), 1)
    assert fitted.predict(["red car"])[0] == "car"


def test_five_examples_a_class_are_enough(ready):
    few = pd.Series(LABELS).groupby(LABELS).cumcount().to_numpy() < 5
    fitted = clone(ready).fit(TEXTS[few], LABELS[few])
    assert fitted.score(TEXTS[~few], LABELS[~few]) > (0.55 if fitted.encoders_ else 0.35)
    assert fitted.recognises(TEXTS[~few]).mean() > 0.99


def test_left_out_rows_are_rows_of_the_input_and_copies_leave_together():
    texts, labels = list(TEXTS[::4]), list(LABELS[::4])
    first, _, once = KernelClassifier(None).fit_held_out(texts, labels)
    with pytest.warns(DataWarning, match="1 row with no text"):
        rows, _, twice = KernelClassifier(None).fit_held_out(
            ["", *texts, *map(str.upper, texts)], [labels[0], *labels, *labels]
        )
    assert rows.tolist() == (first + 1).tolist() and len(rows) > 0.95 * len(texts)
    np.testing.assert_allclose(twice, once, atol=1e-6)


@pytest.mark.parametrize("kept", [2000, 1000], ids=["exact", "streamed"])
def test_left_out_scores_are_distributed_like_fresh_ones(kept, monkeypatch):
    monkeypatch.setattr(kernel, "EXACT_TEXTS", kept)
    fitted = KernelClassifier(None)
    rows, _, left_out = fitted.fit_held_out(*invented_corpus(2000, 6, seed=1))
    fresh = fitted.novelty_score(invented_corpus(3000, 6, seed=2)[0])
    assert len(fitted.detector_.points) == kept and len(rows) == len(left_out) >= 0.8 * kept
    assert ks_2samp(left_out, fresh).statistic < 0.07
    assert 0.03 < np.mean(fresh > np.quantile(left_out, 0.95)) < 0.07


def test_texts_past_the_exact_limit_still_teach(monkeypatch):
    monkeypatch.setattr(kernel, "EXACT_TEXTS", 1000)
    (texts, labels), test = invented_corpus(12_000, 3, 1, noise=0.5), invented_corpus(1000, 3, 2)
    few = KernelClassifier(None).fit(texts[:1000], labels[:1000])
    assert KernelClassifier(None).fit(texts, labels).score(*test) > few.score(*test) + 0.05


def test_preparing_changes_no_result_and_survives_pickling(tiny, monkeypatch):
    texts, labels = TEXTS[::8], LABELS[::8]
    plain = KernelClassifier(tiny).fit(texts, labels)
    expected = plain.novelty_score(NOVEL)
    ready = pickle.loads(pickle.dumps(KernelClassifier(tiny).prepared([*NOVEL, *TEXTS[::4]])))
    monkeypatch.setattr(Encoder, "encode", lambda *_: pytest.fail("encoded again"))
    fitted = clone(ready.prepared([*NOVEL, *texts])).fit(texts, labels)
    np.testing.assert_allclose(fitted.novelty_score(NOVEL), expected, atol=1e-4)
    assert fitted.get_state()[0] == plain.get_state()[0]
    for name, array in plain.get_state()[1].items():
        np.testing.assert_allclose(fitted.get_state()[1][name], array, atol=1e-3)


def test_the_state_holds_no_text_and_gives_the_same_answers():
    texts = ["My policy is ZQX-88213377, says Wolfeschlegel", *TEXTS[::4]]
    fitted = KernelClassifier(None).fit(texts, [LABELS[0], *LABELS[::4]])
    settings, arrays = fitted.get_state()
    stored = json.dumps(settings).encode() + b"".join(x.tobytes() for x in arrays.values())
    assert b"88213377" not in stored and b"wolfeschlegel" not in stored.lower()
    rebuilt = KernelClassifier.from_state(json.loads(json.dumps(settings)), arrays)
    np.testing.assert_array_equal(rebuilt.novelty_score(NOVEL), fitted.novelty_score(NOVEL))


def test_it_is_a_scikit_learn_estimator():
    search = GridSearchCV(KernelClassifier(None), {"random_state": [0, 1]}, cv=2)
    assert search.fit(TEXTS[::2], LABELS[::2]).best_score_ > 0.5
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(["hi"])
    with pytest.raises(InputError, match="no device 'abacus'"):
        KernelClassifier(None, device="abacus").fit(TEXTS[::8], LABELS[::8])


def test_a_useless_encoder_does_no_harm(tiny):
    scores = [
        KernelClassifier(name).fit(TEXTS[TRAIN], LABELS[TRAIN]).score(TEXTS[~TRAIN], LABELS[~TRAIN])
        for name in (tiny, None)
    ]
    assert scores[0] >= scores[1] - 0.02


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the one import that all versions have
def test_static_word_vectors_can_be_the_encoder(tiny, tmp_path):
    from sentence_transformers import SentenceTransformer, models
    from transformers import AutoTokenizer

    static = models.StaticEmbedding(AutoTokenizer.from_pretrained(tiny), embedding_dim=16)
    library = SentenceTransformer(modules=[static], device="cpu")
    library.save(str(tmp_path), create_model_card=False)
    expected = library.encode(NOVEL, normalize_embeddings=True)
    np.testing.assert_allclose(Encoder.named(tmp_path).encode(NOVEL), expected, atol=0.02)


FOREIGN = {
    "German": (
        ["Mein Auto hat eine Panne", "Der Wagen wurde gestohlen", "Unfall mit dem Auto"],
        ["Die Rechnung ist zu hoch", "Der Beitrag wurde doppelt abgebucht", "Falsche Rechnung"],
        ["Mein Fahrzeug hatte einen Unfall", "Die Abbuchung ist falsch", "Der Hund ist krank"],
    ),
    "Chinese": (
        ["我的汽车坏了", "车子被偷了", "开车出了事故"],
        ["账单金额太高", "保费被扣了两次", "我的账单有错误"],
        ["我的车发生了事故", "账单扣费不对", "我的狗生病了"],
    ),
}


@pytest.mark.parametrize("encoder", ["auto", None])
@pytest.mark.parametrize("language", FOREIGN)
def test_other_languages_work_by_default(language, encoder):
    cars, bills, fresh = FOREIGN[language]
    fitted = KernelClassifier(encoder).fit(cars + bills, ["car"] * 3 + ["bill"] * 3)
    assert [x.name for x in fitted.encoders_] == ([MULTILINGUAL] if encoder else [])
    assert fitted.predict(fresh[:2]).tolist() == ["car", "bill"]
    assert fitted.novelty_score(fresh).argmax() == 2


def test_a_cached_encoder_needs_no_network(monkeypatch):
    Encoder.named(ENGLISH).encode(["fetched, if it was not here yet"])
    encoders._network.cache_clear()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    assert Encoder.named("all-MiniLM-L6-v2").encode(["hi"]).shape == (1, 384)


def test_a_missing_or_changed_encoder_is_an_error(tmp_path):
    with pytest.raises(InputError, match='model="lexical"'):
        KernelClassifier(tmp_path).fit(TEXTS[::8], LABELS[::8])  # an empty folder
    state = KernelClassifier(save_tiny_encoder(tmp_path)).fit(TEXTS[::8], LABELS[::8]).get_state()
    save_tiny_encoder(tmp_path, seed=1)
    encoders._network.cache_clear()
    with pytest.raises(InputError, match="have changed"):
        KernelClassifier.from_state(*state).predict(["hi"])


def test_the_lexical_model_imports_no_neural_library():
    code = (
        "import sys; from textnovelty.kernel import KernelClassifier as K;"
        "K(None).fit(['red car', 'wet roof'], [0, 1]).predict(['car']);"
        "print({'torch', 'sentence_transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.corpus("hint3")
def test_real_traffic_is_ranked_well():
    corpus = load_corpus("hint3/sofmattress")
    train, test = corpus[corpus.split == "train"], corpus[corpus.split == "test"]
    fitted = KernelClassifier().fit(train.text, train.label)
    assert roc_auc_score(test.novel, fitted.novelty_score(test.text)) > 0.88


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_solve_on_cuda_matches_the_cpu(dtype):
    x = np.random.default_rng(0).normal(size=(500, 40)) / 40**0.5
    gram, targets, noise = np.exp(x @ x.T - 1).astype(dtype), x[:, :3], np.full(500, 0.05)
    answers = [
        regression.solve(gram.copy(), targets, noise, np.arange(len(gram)), device)
        for device in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(answers[0][1], answers[1][1], atol=1e-3)


@pytest.mark.gpu
def test_a_model_trained_on_cuda_answers_alike_on_the_cpu(tiny):
    vectors = [Encoder.named(tiny).encode([*NOVEL, LONG], device) for device in ("cpu", "cuda")]
    assert (vectors[0] * vectors[1]).sum(axis=1).min() > 0.999
    fitted = KernelClassifier(tiny, device="cuda").fit(TEXTS, LABELS)
    moved = KernelClassifier.from_state(*fitted.get_state()).set_params(device="cpu")
    np.testing.assert_allclose(moved.predict_proba(NOVEL), fitted.predict_proba(NOVEL), atol=0.05)


def test_random_codes_in_a_large_corpus_do_not_make_keyboard_mash_familiar():
    from textnovelty.features.tfidf import Lexicon
    from textnovelty.text.ngrams import count_ngrams

    random = np.random.default_rng(0)

    def codes(count):
        return [
            "".join(row) for row in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (count, 5))
        ]

    pairs = zip(codes(8000), codes(8000), strict=True)
    lexicon = Lexicon.fit(
        count_ngrams([f"please see the following link {a} {b}" for a, b in pairs])
    )
    assert lexicon.recognises(count_ngrams(codes(200))).mean() < 0.05
    assert lexicon.recognises(count_ngrams(["see the link"])).all()
