"""The reference section has every public name, argument, default, column and command option."""

import inspect
import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import typer

import textnovelty
from textnovelty.cli import app
from textnovelty.corpora import load_sample

PAGES = sorted((Path(__file__).parents[1] / "nbs/reference").glob("*.ipynb"))
PROSE = "\n".join(
    "".join(cell["source"])
    for page in PAGES
    for cell in json.loads(page.read_text(encoding="utf-8"))["cells"]
    if cell["cell_type"] == "markdown"
)
SECTIONS = re.split(r"^(?=#+ )", PROSE, flags=re.MULTILINE)
COMMANDS = typer.main.get_command(app).commands


def public_callables():
    found = [x for x in pkgutil.iter_modules(textnovelty.__path__) if not x.ispkg]
    modules = [import_module(f"textnovelty.{x.name}") for x in found if x.name[0] != "_"]
    values = {name: getattr(x, name) for x in [textnovelty, *modules] for name in x.__all__}
    for name, value in values.items():
        if inspect.isfunction(value) or inspect.isclass(value):
            yield name, value
        for method, member in inspect.getmembers(value) if inspect.isclass(value) else ():
            if inspect.isroutine(member) and not method.startswith("_"):
                code = getattr(inspect.unwrap(member), "__code__", None)
                if code and Path(code.co_filename).is_relative_to(textnovelty.__path__[0]):
                    yield f"{name}.{method}", member


CALLABLES = list(public_callables())


def parameters(function):
    if inspect.isclass(function) and issubclass(function, Exception):
        return []
    return [x for x in inspect.signature(function).parameters.values() if x.name != "self"]


def signature(function):
    """As the reference prints it: with defaults, and without annotations."""
    bare = [x.replace(annotation=x.empty) for x in parameters(function)]
    shown = str(inspect.Signature(bare)).replace("<factory>", "...")
    return re.sub(r"<method '(\w+)' of '(\w+)' objects>", r"\2.\1", shown)


def omissions(name, function, sections=SECTIONS):
    """What the entry for a callable lacks. A method that classifiers share has a single entry."""
    names = [name, re.sub(r"^\w+\.", "classifier.", name)]
    for line in (f"**`{x}{signature(function)}`**" for x in names):
        for section in (x for x in sections if line in x):
            return [x.name for x in parameters(function) if f"`{x.name}`" not in section]
    return [name + signature(function)]


def section_called(heading):
    [section] = [x for x in SECTIONS if x.partition("\n")[0].lstrip("# ") == heading]
    return section


@pytest.mark.parametrize(("name", "function"), CALLABLES, ids=dict(CALLABLES))
def test_an_entry_has_the_signature_and_explains_each_argument(name, function):
    assert omissions(name, function) == []


def test_an_omission_is_noticed():
    entry = ["## f\n**`f(a, b=1)`**\n- `a`: the first.\n- `b`: the second."]
    assert omissions("f", lambda a, b=1: 0, entry) == []
    assert omissions("f", lambda a, b=2: 0, entry) == ["f(a, b=2)"]
    assert omissions("f", lambda a, b=1, c=0: 0, entry) == ["f(a, b=1, c=0)"]
    assert omissions("f", lambda a, b=1: 0, [entry[0].replace("`b`", "")]) == ["b"]
    assert {"NoveltyClassifier.assess", "Ensemble.predict_proba", "run_trials"} <= {
        *dict(CALLABLES)
    }


def test_no_entry_describes_what_does_not_exist():
    names = {*dict(CALLABLES), *(re.sub(r"^\w+\.", "classifier.", x) for x, _ in CALLABLES)}
    assert set(re.findall(r"^\*\*`([\w.]+)\(", PROSE, re.MULTILINE)) - names == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_lists_exactly_its_options_and_each_is_explained(name):
    section = section_called(f"textnovelty {name}")
    options = [x for x in COMMANDS[name].params if x.param_type_name == "option"]
    lists = "".join(re.findall(r"^(?:- .*?:|Also takes .*)", section, re.MULTILINE))
    flags = {flag for x in options for flag in x.opts + x.secondary_opts}
    assert set(re.findall(r"`(--[\w-]+)", lists)) == flags
    for option in options:
        item = rf"^- (?:`--[\w-]+`, )?`{option.opts[0]}[ `].*(?:\n  .*)*"
        said = re.search(item, section, re.MULTILINE) or re.search(item, PROSE, re.MULTILINE)
        assert said, option.opts
        if not option.is_flag and not option.required and option.default is not None:
            assert f"Default: `{option.default}`" in said[0]


def test_every_column_of_assess_is_explained():
    router = textnovelty.NoveltyClassifier("lexical").fit(*load_sample())
    listed = re.findall(r"^\| `(\w+)`", section_called("assess"), re.MULTILINE)
    assert listed == list(router.assess(["Please cancel my policy."], evidence=1))


def test_every_column_of_a_report_is_named():
    texts, labels = (x[::4] for x in load_sample())
    report = textnovelty.evaluate(texts, labels, ["lexical", "lexical"], hold_out=labels[0])
    section = section_called("Report")
    for name, table in vars(report).items():
        if isinstance(table, pd.DataFrame) and name != "scores":
            [item] = re.findall(rf"^- `{name}`.*(?:\n  .*)*", section, re.MULTILINE)
            assert [x for x in table if x != "model" and f"`{x}`" not in item] == []
