"""What the README, the tutorials and the results pages of release 0.1.0 show keeps working."""

import inspect
from importlib import import_module
from operator import attrgetter

import pytest
from typer.main import get_command

from textnovelty.cli import app

# Each import path, and the calls shown under it. A trailing = marks a keyword.
CALLS = {
    "textnovelty": [
        "NoveltyClassifier(model, false_alarm_rate=)",
        "NoveltyClassifier.fit(self, texts, labels)",
        "NoveltyClassifier.assess(self, texts)",
        "NoveltyClassifier.predict(self, texts)",
        "NoveltyClassifier.discover(self, texts)",
        "NoveltyClassifier.calibrate(self, texts)",
        "NoveltyClassifier.save(self, folder)",
        "TextCNNClassifier(setup, max_steps=)",
        "TextCNNClassifier(setup=)",
        "TextCNNClassifier.uncertainty(self, texts)",
        "TextCNNClassifier.predict_with_score(self, texts)",
        "evaluate(texts, labels)",
        "load(folder)",
        "load_corpus(name)",
        "read_texts(path)",
    ],
    "textnovelty.cli": ["main(arguments)"],
    "textnovelty.corpora": ["load_corpus(name)", "load_sample(novel=)"],
    "textnovelty.explain": ["explain(classifier, text)"],
    "textnovelty.figures": [
        "plot_density(ax, scores, quantity)",
        "plot_densities(scores)",
        "plot_architectures()",
    ],
    "textnovelty.metrics": ["detection_metrics(novel, scores)", "novelty_metrics(scores)"],
    "textnovelty.protocol": [
        "run_trials(models, texts, labels, trials, seeds=, store=, jobs=, cluster=)"
    ],
    "textnovelty.reproduce": ["table3(table)", "table4(table)"],
    "textnovelty.splits": ["hide_classes(labels, split, hidden)"],
}
OPTIONS = {
    "evaluate": "--text --label --model --out",
    "train": "--text --label --model --keep-texts --out",
    "predict": "--evidence --out",
    "discover": "--out",
    "calibrate": "",
    "reproduce": "--out",
}


@pytest.mark.parametrize(("module", "call"), [(x, call) for x in CALLS for call in CALLS[x]])
def test_a_documented_call_fits_its_function(module, call):
    name, _, rest = call.rstrip(")").partition("(")
    arguments = rest.replace(",", "").split()
    keywords = {x.rstrip("="): None for x in arguments if "=" in x}
    function = attrgetter(name)(import_module(module))
    inspect.signature(function).bind(*(x for x in arguments if "=" not in x), **keywords)


@pytest.mark.parametrize("command", OPTIONS)
def test_a_documented_command_has_its_options(command):
    parameters = get_command(app).commands[command].params
    assert set(OPTIONS[command].split()) <= {name for x in parameters for name in x.opts}
