"""Route texts to the classes you know, and flag those that belong to none."""

__version__ = "0.2.0"

from importlib import import_module
from typing import TYPE_CHECKING, Any

# The one hand-written module. Names load on first use, so that `--help` does not wait for torch.
_HOMES = {
    "DataWarning": "core.errors",
    "InputError": "core.errors",
    "NoveltyClassifier": "novelty",
    "TextCNNClassifier": "textcnn",
    "evaluate": "report",
    "load": "novelty",
    "load_corpus": "corpora",
    "read_texts": "files.reading",
    "save_review": "evaluation.review",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:  # for editors and type checkers
    from .corpora import load_corpus as load_corpus
    from .files.reading import read_texts as read_texts
    from .core.errors import DataWarning as DataWarning
    from .core.errors import InputError as InputError
    from .evaluation.review import save_review as save_review
    from .novelty import NoveltyClassifier as NoveltyClassifier
    from .novelty import load as load
    from .report import evaluate as evaluate
    from .textcnn import TextCNNClassifier as TextCNNClassifier


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
