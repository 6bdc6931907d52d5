"""The headline comparisons on Reuters. Each times ours and its baselines in one process."""

import statistics
import subprocess
import sys
import time
from collections import Counter
from functools import partial

from speed_entries import KINDS, peak_megabytes, prepare, train_fasttext, write_csv


def once(call, device="cpu"):
    import torch

    start = time.perf_counter()
    call()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def timed(name, call, repeats=5):
    """The median of warm calls."""
    call()
    return {"name": name, "seconds": statistics.median(once(call) for _ in range(repeats))}


def reuters():
    import numpy as np

    from textnovelty import load_corpus
    from textnovelty.network.tokens import Vocabulary
    from textnovelty.training.loop import Labelled

    corpus = load_corpus("reuters")
    train, test = corpus.query("split == 'train'"), corpus.query("split == 'test'")
    vocabulary = Vocabulary.fit(train["text"].tolist())
    targets = np.unique(train["label"], return_inverse=True)[1]
    return train, test, vocabulary, Labelled(vocabulary.encode(train["text"].tolist()), targets)


def our_epoch(data, size, device="cpu", **settings):
    """A function that trains for one pass over shuffled batches, and the number of its steps."""
    import torch

    from textnovelty.network.architecture import TextCNN
    from textnovelty.training.loop import Schedule, make_step

    step = make_step(TextCNN(size, 48, **settings).to(device), data, Schedule())
    count, generator = len(data.targets) // 32, torch.Generator().manual_seed(0)

    def epoch():
        order = torch.randperm(len(data.targets), generator=generator)[: 32 * count]
        keys = torch.randint(2**32, order.shape, generator=generator)
        for chosen, batch_keys in torch.stack([order, keys]).to(device).split(32, dim=1):
            step(chosen, batch_keys)

    return epoch, count


def graphed(step, batches):
    """One CUDA graph for each batch: the best case for a plain model, with no input to copy."""
    import torch

    stream, graphs, memory = torch.cuda.Stream(), [], torch.cuda.graph_pool_handle()
    with torch.cuda.stream(stream):
        [step(*batch) for batch in batches]
    stream.synchronize()
    for batch in batches:
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1], pool=memory):
            step(*batch)
    return lambda _weights=step: [graph.replay() for graph in graphs]  # graphs own no tensors


def training_step(folder, device="cpu"):
    import torch
    from plain import PlainTextCNN, like_length_batches, plain_step

    _, _, vocabulary, data = reuters()
    forms = {"ours": {}, "ours, float32": {"precision": "float32"}}
    if device == "cuda":
        forms = {"ours": {}, "ours, Triton and graph": {"kernels": "triton"}}
    epochs = {x: our_epoch(data, len(vocabulary), device, **how) for x, how in forms.items()}
    batches = [
        (ids.to(device), torch.from_numpy(data.targets[rows]).to(device))
        for rows, ids in like_length_batches(data.documents)
    ]
    for name, bf16 in [("plain", False), ("plain, bfloat16", True)]:
        step = plain_step(PlainTextCNN(len(vocabulary), 48).to(device), bf16)
        epochs[name] = lambda step=step: [step(*batch) for batch in batches], len(batches)
    wraps = {"graph": lambda x: x, "compiled, graph": partial(torch.compile, dynamic=True)}
    for name, wrap in wraps.items() if device == "cuda" else ():
        step = plain_step(wrap(PlainTextCNN(len(vocabulary), 48).to(device)), True, True)
        epochs[f"plain, bfloat16, {name}"] = graphed(step, batches), len(batches)
    times = {name: [] for name in epochs}
    for _ in range(1 + 5):  # in turns, so that a slow spell of the machine hits all alike
        for name, (epoch, steps) in epochs.items():
            spent = []
            while sum(spent) < 5:  # each turn is about as long, however quick its epochs
                spent.append(once(epoch, device))
            times[name].append(statistics.mean(spent) / steps)
    for name, (_, *warm) in times.items():
        yield {
            "name": name,
            "seconds": statistics.median(warm),
            "low": min(warm),
            "high": max(warm),
        }


def step_profile(folder):
    """Where our step's time goes, and what its matrix product takes at the processor's best."""
    import torch

    from textnovelty.network import conv_pool_numba, pooling
    from textnovelty.training import optimiser

    _, _, vocabulary, data = reuters()
    (epoch, count), spent, shapes = our_epoch(data, len(vocabulary)), Counter(), []
    epoch()

    def watch(owner, attribute, name):
        function = getattr(owner, attribute)

        def watched(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            spent[name] += time.perf_counter() - start
            if attribute == "project":
                shapes.append((len(arguments[0]), arguments[0].dtype))
            return result

        setattr(owner, attribute, watched)

    square = torch.randn(4096, 4096).to(pooling.table_type("auto", conv_pool_numba))
    rate = 4096**3 / timed("", lambda: pooling.project(square, square))["seconds"]
    watch(pooling, "project", "matrix product")
    watch(conv_pool_numba, "search", "search")
    watch(conv_pool_numba, "spread", "sparse gradient")
    watch(optimiser.RowAdamW, "step", "clipping and AdamW")
    start, count = time.perf_counter(), 20 * count
    for _ in range(20):
        epoch()
    spent["batch, head, loss, autograd"] = time.perf_counter() - start - sum(spent.values())
    yield from ({"name": name, "seconds": seconds / count} for name, seconds in spent.items())
    rows = statistics.mean(rows for rows, _ in shapes)
    yield {"name": "matrix product at peak rate", "seconds": rows * 300 * 1200 / rate}


def prediction(folder):
    import torch
    from plain import PlainTextCNN, like_length_batches

    from textnovelty import TextCNNClassifier

    train, test, *_ = reuters()
    cnn = TextCNNClassifier("B", max_steps=1000).fit(train["text"], train["label"])
    texts = [" ".join(text.split()) for text in test["text"]]  # fastText refuses line breaks
    documents = cnn.vocabulary_.encode(texts)

    def ours(passes):
        return torch.cat(
            [o.logits.softmax(-1).mean(1) for o in cnn.reader_.outputs(documents, passes)]
        )

    yield timed("ours", partial(ours, None), 31)
    yield timed("ours, MC", partial(ours, 10), 31)
    yield timed("ours, raw text", partial(cnn.predict, texts), 31)
    plain, batches = (
        PlainTextCNN(len(cnn.vocabulary_), 48),
        [x for _, x in like_length_batches(documents)],
    )
    yield timed("plain", partial(plain.predict, batches))
    with torch.autocast("cpu", torch.bfloat16):
        yield timed("plain, bfloat16", partial(plain.predict, batches))
    yield timed("plain, MC", partial(plain.mc, batches), 1)
    yield timed("plain, MC, shared convolution", partial(plain.mc_shared, batches), 1)
    yield timed(
        "fastText", partial(train_fasttext(train["text"], train["label"], folder).predict, texts)
    )


def assess(folder):
    """Both sides read the same tokens: each story is cut to what fits one chunk of the encoder."""
    from sentence_transformers import SentenceTransformer

    from textnovelty import NoveltyClassifier
    from textnovelty.features.encoder import CHUNK_TOKENS, ENGLISH

    train, test, *_ = reuters()
    peer = SentenceTransformer(ENGLISH)

    def cut(texts):
        limit = {"truncation": True, "max_length": CHUNK_TOKENS - 2, "add_special_tokens": False}
        spans = peer.tokenizer(list(texts), return_offsets_mapping=True, **limit)["offset_mapping"]
        return [text[: span[-1][1]] for text, span in zip(texts, spans, strict=True)]

    model, texts = (
        NoveltyClassifier().fit(cut(train["text"]), train["label"]),
        [*{*cut(test["text"])}],
    )
    yield timed("ours", partial(model.assess, texts), 2)
    yield timed("SentenceTransformer.encode", partial(peer.encode, texts), 1)


def kept_texts(folder):
    """What an earlier switch from the exact solve to the linear one would save, and cost."""
    from sklearn.base import clone
    from sklearn.metrics import roc_auc_score

    from textnovelty import kernel, load_corpus

    corpus = load_corpus("clinc150")
    train, test = corpus.query("split != 'test'"), corpus.query("split == 'test'")
    ready = kernel.KernelClassifier().prepared(corpus["text"])
    for most in (20_000, 8000, 4000, 2000):
        kernel.EXACT_TEXTS, model = most, clone(ready)
        seconds = once(partial(model.fit, train["text"], train["label"]))
        right = model.predict(test["text"]) == test["label"]
        auroc = roc_auc_score(test["novel"], model.novelty_score(test["text"]))
        yield {
            "kept": most,
            "seconds": seconds,
            "accuracy": right[~test["novel"]].mean(),
            "auroc": auroc,
        }


def command(name, *arguments):
    """One run of the command line, with the peak memory of its process."""
    report = (
        "import sys, speed_entries as s, textnovelty.cli as c; assert not c.main(sys.argv[1:]);"
    )
    report += "print(); print(s.peak_megabytes())"
    start = time.perf_counter()
    call = [sys.executable, "-c", f"import sys; sys.path.append({sys.path[0]!r}); {report}"]
    output = subprocess.check_output([*call, *map(str, arguments)], stderr=subprocess.DEVNULL)
    return {
        "name": name,
        "seconds": time.perf_counter() - start,
        "megabytes": int(output.split()[-1]),
    }


def commands(folder):
    """Each command on the bundled sample or on one text, which is nearly all start-up."""
    from textnovelty.corpora import sample_path

    write_csv(folder / "one.csv", [("I would like to insure my hobby drone.", "drone")])
    yield command("--help", "--help")
    for model in ("lexical", "default"):
        saved, choice = folder / f"sample-{model}", ("--model", model)
        yield command(f"train, {model}", "train", sample_path(), "--out", saved, *choice)
        yield command(f"predict, {model}", "predict", saved, folder / "one.csv")
        yield command(f"discover, {model}", "discover", saved, sample_path(novel=True))
        yield command(f"calibrate, {model}", "calibrate", saved, sample_path(), "--force")
        yield command(f"evaluate, {model}", "evaluate", "--out", folder / "sample-report", *choice)


def whole_jobs(folder):
    """Real jobs from start to end, reading and encoding included."""
    from textnovelty import load_corpus
    from textnovelty.files.downloads import own_files

    for name in ("clinc150", "banking77"):
        corpus = load_corpus(name).query("not novel")
        corpus = corpus.query("split != 'test'") if name == "clinc150" else corpus
        corpus[["text", "label"]].to_csv(folder / f"{name}.csv", index=False)
    yield command("train on CLINC150", "train", folder / "clinc150.csv", "--out", folder / "clinc")
    yield command(
        "evaluate BANKING77", "evaluate", folder / "banking77.csv", "--out", folder / "bank"
    )
    (complaints,) = own_files("complaints/*.csv")
    columns = "--text", "Consumer complaint narrative", "--label", "Product"
    yield command("evaluate complaints", "evaluate", complaints, *columns, "--out", folder / "cfpb")


def study(folder, *options):
    import shutil

    shutil.rmtree(folder / "study", ignore_errors=True)
    yield command("reproduce reuters", "reproduce", "reuters", "--out", folder / "study", *options)


def imdb_size(folder):
    """348,415 documents of 325 words, resampled from aclImdb: tokenise, and train an epoch."""
    import numpy as np

    from textnovelty import TextCNNClassifier, load_corpus

    corpus, random = load_corpus("aclimdb"), np.random.default_rng(0)
    reviews, rows = corpus["text"].tolist(), random.integers(len(corpus), size=348_415)
    texts = []
    for row in rows:
        words = reviews[row].split()
        while len(words) < 325:
            words += reviews[random.integers(len(reviews))].split()
        start = random.integers(len(words) - 324)
        texts.append(" ".join(words[start : start + 325]))
    start = time.perf_counter()
    TextCNNClassifier(max_steps=2000).fit(texts, corpus["label"].to_numpy()[rows])
    seconds = time.perf_counter() - start
    yield {"name": "one epoch at IMDB's size", "seconds": seconds, "megabytes": peak_megabytes()}


MEASUREMENTS = {
    "target/step": training_step,
    "target/profile": step_profile,
    "target/prediction": prediction,
    "target/assess": assess,
    "target/kept texts": kept_texts,
    "job/commands": commands,
    "job/whole": whole_jobs,
    "job/study": study,
    "job/imdb size": imdb_size,
    "cuda/step": partial(training_step, device="cuda"),
    "cuda/study": lambda folder: study(folder, "--kernels", "triton", "--jobs", 6),
}
PREPARATIONS = {f"prepare/{kind}": partial(prepare, kind) for kind in KINDS}
