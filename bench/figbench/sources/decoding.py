"""Decoding a whole split on every core.

Processes, since neither h5py nor small pictures let threads run side by side. They are forked, so
they start at once, and each writes its pixels straight into the cache.
"""

import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from xxhash import xxh3_128_digest

from figbench.data.stored import PIECE_BYTES, Piece, write_piece
from figbench.errors import BadInput
from figbench.report.words import printable
from figbench.sources.contents import Part, Skipped
from figbench.sources.frame import Frame

MOST_PROCESSES = 16
PIECES_A_PROCESS = 24


@dataclass
class Decoded:
    labels: list[int] = field(default_factory=list)
    fingerprints: bytearray = field(default_factory=bytearray)
    """16 bytes for each picture: a hash of its shape and pixels."""
    pieces: list[Piece] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Each file, with the reason."""


def decode_all(
    part: Part, frame: Frame | None, descriptor: int, advance: Callable[[int], None]
) -> Decoded:
    """Without a frame, no pixels are written to the descriptor."""
    count, whole = part.length, Decoded()
    processes = min(MOST_PROCESSES, count, _cores())
    step = math.ceil(count / processes / PIECES_A_PROCESS)
    step = min(step, math.ceil(PIECE_BYTES / math.prod(frame.shape if frame else (32, 32, 3))))
    spans = [range(start, min(count, start + step)) for start in range(0, count, step)]
    fork = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(processes, fork, _take_on, (part, frame, descriptor))
    try:
        for span, decoded in zip(spans, pool.map(_decode, spans), strict=True):
            whole.labels += decoded.labels
            whole.fingerprints += decoded.fingerprints
            whole.pieces += decoded.pieces
            whole.skipped |= decoded.skipped
            advance(len(span))
    except BrokenExecutor:
        raise BadInput("a decoder crashed on a damaged file, or ran out of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
    return whole


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_job: tuple[Part, Frame | None, int]


def _take_on(part: Part, frame: Frame | None, descriptor: int) -> None:
    global _job
    _job = part, frame, descriptor
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _decode(span: range) -> Decoded:
    (part, frame, descriptor), decoded = _job, Decoded()
    pictures = np.empty((len(span), *(frame.shape if frame else (0,))), np.uint8)
    for index in span:
        try:
            picture, label = part.read(index, frame)
        except Skipped as skipped:
            file, reason = map(printable, skipped.args)
            decoded.skipped[file] = reason
            continue
        picture = np.ascontiguousarray(frame.fit(picture) if frame else picture)
        if frame:
            pictures[len(decoded.labels)] = picture
        decoded.labels.append(label)
        # With the length, this seed gives the picture's shape.
        seed = picture.shape[1] << 8 | picture.shape[2]
        decoded.fingerprints += xxh3_128_digest(picture.data, seed)
    if frame and decoded.labels:
        offset = span.start * pictures[0].size
        decoded.pieces.append(write_piece(descriptor, offset, pictures[: len(decoded.labels)]))
    return decoded
