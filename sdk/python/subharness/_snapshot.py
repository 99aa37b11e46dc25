"""Readies the heap for the snapshot. A run pays for a copy of each page of it that it writes to."""

import gc

# Largest first, so that few are needed.
_SIZES = (8192, 2048, 512, 256, 128, 96, 64, 48, 32, 16, 0)
_fillers: list[object] = []


def _fill_holes() -> None:
    """New objects would go into holes all over the heap. Now they come from its end, side by side."""
    end = max(map(id, gc.get_objects()))
    for size in _SIZES:
        while True:
            filler = bytes(size) if size else object()
            if id(filler) > end:
                break
            _fillers.append(filler)


def settle() -> None:
    """Call this last."""
    gc.collect()
    _fill_holes()
    # A collection would touch every object.
    gc.freeze()
