"""A damaged model is refused before any of its arrays is used."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from omistrat.errors import UserError
from omistrat.model.model import Model
from support import REFERENCE

FORMAT_1 = REFERENCE / "model_format_1"
ARRAYS = load_file(FORMAT_1 / "arrays.safetensors")
FOREST = json.loads((FORMAT_1 / "model.json").read_text())["risk"]["models"]["layers"]["mirna"]["forest"]


def with_array(folder, name, array):
    shutil.copy(FORMAT_1 / "model.json", folder)
    save_file(ARRAYS | {name: np.ascontiguousarray(array)}, folder / "arrays.safetensors")
    return folder


@given(st.sampled_from(["model.json", "arrays.safetensors"]), st.floats(0, 1, exclude_max=True), st.integers(0, 7))
def test_any_flipped_bit_is_refused(tmp_path, name, place, bit):
    Model.load(FORMAT_1).save(tmp_path)
    content = bytearray((tmp_path / name).read_bytes())
    content[int(place * (len(content) - 1))] ^= 1 << bit
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=r"damaged|not a whole|newer"):
        Model.load(tmp_path)


@pytest.mark.parametrize("share", [0.002, 0.01, 0.05, 0.25, 0.9])
def test_a_format_1_copy_that_ends_in_zeros_is_refused(tmp_path, share):
    shutil.copy(FORMAT_1 / "model.json", tmp_path)
    content = (FORMAT_1 / "arrays.safetensors").read_bytes()
    lost = int(share * len(content))
    (tmp_path / "arrays.safetensors").write_bytes(content[:-lost] + bytes(lost))
    with pytest.raises(UserError, match="the model is damaged"):
        Model.load(tmp_path)


def test_every_array_of_format_1_has_its_shape_checked(tmp_path):
    for name, array in ARRAYS.items():
        with pytest.raises(UserError, match="the model is damaged"):
            Model.load(with_array(tmp_path, name, array[:-1] if array.size > 1 else np.ones(3)))


@pytest.mark.parametrize(("part", "value"), [(0, 10**6), (0, -7), (0, -1), (2, 10**6), (4, 10**9), (5, 3)])
def test_a_tree_that_points_outside_itself_is_refused(tmp_path, part, value):
    name = FOREST["trees"][part]["$array"]
    array = ARRAYS[name].copy()
    array[0] = value
    with pytest.raises(UserError, match=r"damaged: risk\.models\.layers\.mirna\.forest"):
        Model.load(with_array(tmp_path, name, array))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="Upgrade omistrat"):
        Model.load(tmp_path)
