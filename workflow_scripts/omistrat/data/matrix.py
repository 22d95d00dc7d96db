"""A layer's values, features by patients in float32, read a block of features at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

BLOCK = 2048  # fixed, so that sums over blocks round the same way in every run

Piece = tuple[list[str], np.ndarray]
"""Some features' names and values."""


@dataclass(frozen=True)
class Matrix:
    feature_count: int
    patients: pd.Index
    read_block: Callable[[int], np.ndarray]
    read_features: Callable[[], pd.Index]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Matrix:
        """From a frame with patients in rows. A patient who lacks the layer has a row of NaN."""
        return cls.in_memory(np.ascontiguousarray(frame.to_numpy(np.float32).T), frame.columns, frame.index)

    @classmethod
    def in_memory(cls, values: np.ndarray, features: pd.Index, patients: pd.Index) -> Matrix:
        return cls(len(values), patients, lambda block: values[block * BLOCK :][:BLOCK], lambda: features)

    @classmethod
    def collect(cls, patients: pd.Index, pieces: Iterable[Piece], path: Path | None) -> Matrix | None:
        """Stores the pieces at `path`, or else in memory. None if they hold no feature."""
        if path is not None:
            return cls.open(path) if write_matrix(path, patients, pieces) else None
        pieces = list(pieces)
        features = pd.Index([name for names, _ in pieces for name in names], name="feature")
        values = stack_blocks((values for _, values in pieces), (len(features), len(patients)))
        return cls.in_memory(values, features, patients.rename("patient")) if len(features) else None

    @classmethod
    def open(cls, path: Path) -> Matrix:
        def mapped() -> pa.RecordBatchFileReader:
            # Each block gets a map of its own, because a map's pages count against the job's memory while it lives.
            with pa.memory_map(str(path)) as file:
                return pa.ipc.open_file(file.read_buffer())

        def read_features() -> pd.Index:
            names = [name for block in range(blocks) for name in mapped().get_batch(block)[0].to_pylist()]
            return pd.Index(names, name="feature")

        blocks = mapped().num_record_batches
        patients = pd.Index(json.loads(mapped().schema.metadata[b"patients"]), name="patient")
        return cls(
            (blocks - 1) * BLOCK + len(mapped().get_batch(blocks - 1)),
            patients,
            lambda block: mapped().get_batch(block)[1].flatten().to_numpy().reshape(-1, len(patients)),
            read_features,
        )

    @cached_property
    def features(self) -> pd.Index:
        return self.read_features()

    def blocks(self, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """The values of all features, or of the given ones, which must be in ascending order."""
        for block, start in enumerate(range(0, self.feature_count, BLOCK)):
            if rows is None:
                yield self.read_block(block)
                continue
            first, last = np.searchsorted(rows, [start, start + BLOCK])
            if last > first:
                yield self.read_block(block)[rows[first:last] - start]

    def take(self, rows: np.ndarray) -> np.ndarray:
        return stack_blocks(self.blocks(rows), (len(rows), len(self.patients)))

    def take_in_order(self, rows: np.ndarray) -> np.ndarray:
        """Rows in any order, and repeated if need be."""
        distinct, index = np.unique(rows, return_inverse=True)
        return self.take(distinct)[index]

    def select(self, patients: np.ndarray) -> Matrix:
        """The patients at these positions."""
        return Matrix(
            self.feature_count,
            self.patients[patients],
            lambda block: self.read_block(block).take(patients, axis=1),
            lambda: self.features,
        )

    def to_frame(self) -> pd.DataFrame:
        values = stack_blocks(self.blocks(), (self.feature_count, len(self.patients)))
        return pd.DataFrame(values.T, self.patients, self.features)


def evenly_spaced(rows: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the rows, from first to last."""
    return rows[np.unique(np.linspace(0, len(rows) - 1, count).astype(int))] if len(rows) else rows


def stack_blocks(blocks: Iterable[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """Unlike `np.concatenate`, it never holds the values twice."""
    values, done = np.empty(shape, np.float32), 0
    for block in blocks:
        values[done : done + len(block)] = block
        done += len(block)
    return values


def write_matrix(path: Path, patients: Iterable[str], pieces: Iterable[Piece]) -> int:
    """Stores pieces of any height as an Arrow IPC file with one record batch for each block. Returns their height."""
    patients = list(patients)
    schema = pa.schema(
        {"feature": pa.string(), "values": pa.list_(pa.float32(), len(patients))}, {"patients": json.dumps(patients)}
    )
    names: list[str] = []
    height, buffer = 0, np.empty((BLOCK, len(patients)), np.float32)

    def flush() -> None:
        values = pa.FixedSizeListArray.from_arrays(buffer[: len(names)].reshape(-1), len(patients))
        writer.write(pa.record_batch([pa.array(names, pa.string()), values], schema=schema))
        names.clear()

    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_file(sink, schema) as writer:
        for features, values in pieces:
            done, height = 0, height + len(features)
            while done < len(features):
                count = min(BLOCK - len(names), len(features) - done)
                buffer[len(names) : len(names) + count] = values[done : done + count]
                names.extend(features[done : done + count])
                done += count
                if len(names) == BLOCK:
                    flush()
        if names:
            flush()
    return height
