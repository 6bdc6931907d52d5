"""Encoders of every build give the library's vectors. Incomplete ones are completed or refused."""

import json
import shutil
from pathlib import Path
from string import ascii_lowercase
from unittest import mock

import huggingface_hub
import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Router, Transformer
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoTokenizer, BertConfig, BertModel, PreTrainedTokenizerFast

from textnovelty import InputError, NoveltyClassifier, load
from textnovelty.corpora import load_sample
from textnovelty.features import encoder as encoders
from textnovelty.features.encoder import ENGLISH, PINNED, Encoder
from textnovelty.kernel import KernelClassifier

TEXTS = ["my car was hit", "the roof leaks", "cancel my policy today"]
LONG = ["my car was hit " * 20 + ending * 20 for ending in ("the roof leaks ", "cancel it ")]


def encoded(encoder, texts=TEXTS):
    return encoder.encode(texts, "cpu", "float32")


@pytest.fixture(autouse=True)
def no_networks_in_memory():
    encoders._network.cache_clear()


@pytest.fixture
def plain(tmp_path):
    "A tiny random transformer, whose tokenizer joins a space to the word after it."
    words = ByteLevelBPETokenizer()
    words.train_from_iterator([*TEXTS, *LONG, "query: " + ascii_lowercase] * 2, show_progress=False)
    words.add_special_tokens(["[PAD]"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words._tokenizer, pad_token="[PAD]")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 48}
    config = BertConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    for part in (tokenizer, BertModel(config)):
        part.save_pretrained(tmp_path / "plain")
    return tmp_path / "plain"


def built(folder, *modules, **options):
    library = SentenceTransformer(modules=list(modules), device="cpu", **options)
    library.save(str(folder), create_model_card=False)
    return library


def same(ours, library, **options):
    expected = library.encode(TEXTS, normalize_embeddings=True, **options)
    return np.allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize("prompt", [None, "", "the roof: ", "the roof:"])
def test_a_prompt_is_read_as_the_library_reads_it(plain, tmp_path, prompt, include_prompt):
    modules = Transformer(str(plain)), Pooling(32, include_prompt=include_prompt)
    own = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    library = built(tmp_path / "x", *modules, **own)
    assert same(encoded(Encoder.named(tmp_path / "x", prompt)), library, prompt=prompt)


def test_a_prompt_is_saved_with_the_model(tmp_path):
    texts, labels = (column[:60] for column in load_sample())
    NoveltyClassifier(KernelClassifier(prompt="query: ")).fit(texts, labels).save(tmp_path)
    with_prompt, without = (Encoder.named(ENGLISH, x).encode(TEXTS) for x in ("query: ", None))
    np.testing.assert_allclose(load(tmp_path).embed(TEXTS), with_prompt, atol=1e-3)
    assert not np.allclose(with_prompt, without, atol=1e-2)


def test_a_prompt_that_fills_the_window_is_refused(plain):
    with pytest.raises(InputError, match="no room"):
        encoded(Encoder.named(plain, LONG[0]))


def test_a_router_is_read_to_the_end_by_its_default_route(plain, tmp_path):
    queries = [StaticEmbedding(AutoTokenizer.from_pretrained(plain), embedding_dim=32)]
    router = Router.for_query_document(queries, [Transformer(str(plain)), Pooling(32)])
    library, encoder = built(tmp_path / "x", router), Encoder.named(tmp_path / "x")
    assert same(encoded(encoder), library)
    assert not np.allclose(*encoded(encoder, LONG), atol=1e-3)
    np.testing.assert_allclose(*encoded(Encoder(encoder.name, encoder.revision), LONG), atol=1e-6)


def test_an_encoder_saved_in_format_1_keeps_the_prompt_in_its_mean(plain, tmp_path):
    own = {"prompts": {"query": "query:"}, "default_prompt_name": "query"}
    built(tmp_path / "x", Transformer(str(plain)), Pooling(32, include_prompt=False), **own)
    saved = {key: vars(Encoder.named(tmp_path / "x"))[key] for key in ("name", "revision")}
    library = built(tmp_path / "y", Transformer(str(plain)), Pooling(32), **own)
    assert same(encoded(Encoder(**saved)), library)


@pytest.mark.parametrize("named_in", ["modules.json", "config.json"])
def test_code_that_comes_with_an_encoder_never_runs(plain, tmp_path, named_in):
    folder, mark = tmp_path / "x", tmp_path / "it ran"
    built(folder, Transformer(str(plain)), Pooling(32))
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Own: ...\n")
    settings = json.loads((folder / named_in).read_text())
    if named_in == "modules.json":
        settings[1]["type"] = "own.Own"
    else:
        settings |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}}
    (folder / named_in).write_text(json.dumps(settings))
    with pytest.raises(InputError, match="code of its own"):
        encoded(Encoder.named(folder))
    assert not mark.exists()


@pytest.fixture(scope="module")
def whole():
    "The default encoder's vectors, and its complete folder in the cache."
    vectors = encoded(Encoder.named(ENGLISH))
    file = huggingface_hub.try_to_load_from_cache(ENGLISH, "config.json", revision=PINNED[ENGLISH])
    return vectors, Path(file).parent


def cached(source, name, revision, tmp_path, monkeypatch, without=()):
    "Make a cache that holds the files of `source`, but for some, as a hub model."
    home = tmp_path / "cache" / f"models--{name.replace('/', '--')}"
    ignore = shutil.ignore_patterns(*without)
    shutil.copytree(source, home / "snapshots" / revision, ignore=ignore)
    (home / "refs").mkdir()
    (home / "refs/main").write_text(revision)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    encoders._network.cache_clear()


@pytest.mark.parametrize(
    "without",
    [
        ["tokenizer*", "vocab.txt", "special*"],
        ["tokenizer.json", "vocab.txt"],
        ["modules.json"],
        ["sentence_bert_config.json"],
        ["1_Pooling"],
    ],
    ids=" ".join,
)
def test_a_partial_cache_is_refused_offline_and_completed_online(
    whole, tmp_path, monkeypatch, without
):
    cached(whole[1], ENGLISH, PINNED[ENGLISH], tmp_path, monkeypatch, without)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="the connection"):
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        encoded(Encoder.named(ENGLISH))
    np.testing.assert_allclose(encoded(Encoder.named(ENGLISH)), whole[0], atol=1e-6)


def test_a_file_that_a_mirror_lacks_is_not_asked_for_again(plain, tmp_path, monkeypatch):
    library = built(tmp_path / "x", Transformer(str(plain)), Pooling(32))
    cached(tmp_path / "x", "ours/bare", "1" * 40, tmp_path, monkeypatch, ["config_sentence*"])
    absent = huggingface_hub.errors.LocalEntryNotFoundError("not found")
    absent.__cause__ = OSError()
    absent.__cause__.response = mock.Mock(status_code=404)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with mock.patch("huggingface_hub.hf_hub_download", side_effect=absent):
        encoders._fetch_settings("ours/bare", "1" * 40)
    assert same(encoded(Encoder.named("ours/bare")), library)


def test_a_folder_without_its_vocabulary_is_refused(whole, tmp_path):
    shutil.copytree(whole[1], tmp_path / "x", ignore=shutil.ignore_patterns("token*", "vocab*"))
    with pytest.raises(InputError, match="folder is complete"):
        encoded(Encoder.named(tmp_path / "x"))


def test_static_vectors_from_the_hub_need_no_config(plain, tmp_path, monkeypatch):
    static = StaticEmbedding(AutoTokenizer.from_pretrained(plain), embedding_dim=16)
    library = built(tmp_path / "x", static)
    cached(tmp_path / "x", "ours/static", "1" * 40, tmp_path, monkeypatch)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert same(encoded(Encoder.named("ours/static", "my ")), library, prompt="my ")
