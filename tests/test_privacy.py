"""What a saved or pickled model gives away about one training text."""

import copy
import pickle

import numpy as np
import pytest

from textnovelty import InputError, NoveltyClassifier, TextCNNClassifier, load
from textnovelty.corpora import load_sample
from textnovelty.models.storage import read_model
from textnovelty.text.masking import Mask
from textnovelty.text.ngrams import count_ngrams

TEXTS, LABELS = (column[:120] for column in load_sample())
SECRETS = [
    "PIN 4831, claim KX7Q92B, card 4929 7713 5068 2294, call +44 20 7946 0958, ann.b@mail.example",
    "PIN 9150, claim 3M-PZ41, card 5500 1284 9046 7731, call +31 62 3318 4472, x@post.example.org",
]


def trained(model, text):
    return NoveltyClassifier(model).fit([*TEXTS, text], [*LABELS, "billing"])


@pytest.mark.parametrize("model", [None, "lexical", TextCNNClassifier("B", max_steps=5)], ids=str)
def test_no_saved_array_depends_on_a_rare_identifier(model, tmp_path):
    secrets = [SECRETS[0], SECRETS[1].replace("3M-PZ41", "PZ-41M3")]
    one, other = (read_model(trained(model, text).save(tmp_path)).arrays for text in secrets)
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], name)


def test_common_numbers_still_count():
    texts = [f"{text} error {code}" for text in TEXTS[:60] for code in (404, 500)]
    router = NoveltyClassifier("lexical").fit(texts, ["missing", "server"] * 60)
    asked = [f"{TEXTS[70]} error 404", f"{TEXTS[70]} error 500"]
    assert router.assess(asked).label.tolist() == ["missing", "server"]


def test_the_default_model_saves_no_ngram_of_a_single_text(tmp_path):
    model = load(trained(None, "My policy, says Zbigniewa Quarrendon").save(tmp_path)).model_
    planted = count_ngrams(["Zbigniewa Quarrendon"]).indices
    own = np.setdiff1d(planted, count_ngrams(TEXTS).indices)
    assert len(own) > 30 and not model.lexicon_.frequency[own].any()
    columns = model.lexicon_.project(count_ngrams(["Zbigniewa Quarrendon"])).indices
    assert np.isin(columns, model.detector_.points.sketches.indices).mean() < 0.3


@pytest.mark.parametrize("prepared", [False, True])
def test_a_pickle_holds_no_text_unless_asked(prepared, tmp_path):
    router = NoveltyClassifier("lexical")
    router = (router.prepared(TEXTS) if prepared else router).fit(TEXTS, LABELS)
    assert not any(text.encode() in pickle.dumps(router) for text in TEXTS)
    with pytest.raises(InputError, match="keep_texts"):
        pickle.loads(pickle.dumps(router)).assess("hello", evidence=1)
    kept = pickle.loads(pickle.dumps(load(router.save(tmp_path, keep_texts=True))))
    for twin in (router, copy.deepcopy(router), kept):
        assert twin.assess(TEXTS[0], evidence=1).evidence_1_text[0] == TEXTS[0]


@pytest.mark.parametrize(
    "unit", ["a", "1", "1 ", "a@", "a.", "a-", "1-", "A-", "www.", "http://", "é/"]
)
def test_masking_finishes_on_any_repetition(unit):
    [masked] = Mask.fit([], np.empty(0))([unit * (200_000 // len(unit)) + "/"])
    assert "1" not in masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("请看https://a.cn/x，我要退货", "请看www.example.com，我要退货"),
        ("请联系www.abc.cn", "请联系www.example.com"),
        ("[link](https://x.example/a),refund", "[link](www.example.com),refund"),
        ("open acme.com/reset?token=kqzvxw.", "open www.example.com."),
        ("иван@почта.рф or a.o'b@corp.example", "name@example.com or name@example.com"),
        ("and/or km/h, 3days late", "and/or km/h, 0days late"),
    ],
)
def test_an_address_is_masked_whole_and_no_further(text, masked):
    assert Mask.fit([], np.empty(0))([text]) == [masked]
