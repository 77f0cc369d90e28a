"""Carries scikit-learn's configuration, which is each thread's own, to our threads and workers."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

Config = dict[str, Any] | None


def current() -> Config:
    """None in a program without scikit-learn. Prediction from a model file never loads it."""
    if "sklearn" not in sys.modules:
        return None
    import sklearn

    return sklearn.get_config()


def applied(config: Config) -> AbstractContextManager[None]:
    """Run a block under what `current` gave in another thread or process."""
    if config is None:
        return nullcontext()
    import sklearn

    return sklearn.config_context(**config)
