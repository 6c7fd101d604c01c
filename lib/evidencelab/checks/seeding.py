"""Seed the random number generators during a check, so that its result is deterministic."""

import random
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import numpy as np

SEED = 311


@contextmanager
def seed_generators(namespace: Mapping[str, Any]) -> Iterator[None]:
    """Seed every generator that a notebook could use, and restore each one's state on exit."""
    seed_sequence, original_default_rng = np.random.SeedSequence(SEED), np.random.default_rng

    def default_rng(seed: Any = None) -> np.random.Generator:
        return original_default_rng(seed_sequence.spawn(1)[0] if seed is None else seed)

    with ExitStack() as stack:
        stack.enter_context(mock.patch("numpy.random.default_rng", default_rng))
        generators = {
            name: value
            for name, value in namespace.items()
            if isinstance(value, np.random.Generator)
        }
        for name, generator in generators.items():
            bit_generator = generator.bit_generator
            stack.callback(setattr, bit_generator, "state", bit_generator.state)
            bit_generator.state = type(bit_generator)([SEED, zlib.crc32(name.encode())]).state
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        np.random.seed(SEED)  # noqa: NPY002
        stack.callback(random.setstate, random.getstate())
        random.seed(SEED)
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(SEED)
        yield
