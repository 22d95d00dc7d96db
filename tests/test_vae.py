import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from omistrat.errors import UserError
from omistrat.settings import Training, Vae
from omistrat.subtypes import row_space
from omistrat.subtypes.adam import Adam
from omistrat.subtypes.attribution import contributions, coordinate_maps
from omistrat.subtypes.clustering import solve
from omistrat.subtypes.device import training_device
from omistrat.subtypes.partitioners import partitioner
from omistrat.subtypes.row_space import fit_row_space
from omistrat.subtypes.training import Objective, train_ensemble
from support import row_spaces, simulated_layers

RNG = np.random.default_rng(0)


def space_of(X):
    return fit_row_space([X.T], np.ones(len(X), bool))


@given(st.integers(3, 25), st.integers(1, 60), st.integers(1, 20), st.integers(1, 3))
def test_coordinates_hold_the_whole_matrix(n, p, block, threads):
    X = np.random.default_rng([n, p]).normal(size=(n, p)).astype(np.float32)
    space = fit_row_space([X.T[start : start + block] for start in range(0, p, block)], np.ones(n, bool), threads)
    assert_allclose(space.coordinates @ (X.T @ space.dual_axes).T, X, atol=5e-3)


@pytest.mark.parametrize("p", [5, 1500])
def test_large_cohorts_get_the_same_leading_components_as_true_projections(monkeypatch, p):
    X = (RNG.normal(size=(400, p)) / np.arange(1, p + 1) ** 0.5).astype(np.float32)
    exact = space_of(X)
    monkeypatch.setattr(row_space, "EXACT_PATIENTS", 100)
    monkeypatch.setattr(row_space, "LARGE_COHORT_RANK", 16)
    large = fit_row_space(iter(np.array_split(X.T, 3)), exact.present, 2)
    axes = X.T @ large.dual_axes
    assert (large.features, large.total) == (p, pytest.approx(exact.total)) and axes.shape[1] == min(p, 16)
    assert_allclose(large.coordinates[:, :8], exact.coordinates[:, :8], atol=0.01)
    assert_allclose(axes.T @ axes, np.eye(axes.shape[1]), atol=1e-3)
    assert_allclose(X @ axes, large.coordinates, atol=1e-3)


@pytest.mark.parametrize("error", ["mean", "sum"])
def test_the_loss_equals_the_dense_loss(error):
    layers = [RNG.normal(size=(20, p)).astype(np.float32) for p in (300, 50)]
    spaces = [space_of(X) for X in layers]
    objective = Objective.of(spaces, 3, Training(error=error), torch.device("cpu"))
    outputs = [torch.randn(x.shape, generator=torch.Generator().manual_seed(0)) for x in objective.inputs]
    decoded = [
        output.numpy() * space.scale @ (X.T @ space.dual_axes).T
        for output, space, X in zip(outputs, spaces, layers, strict=True)
    ]
    dense = sum(getattr(np, error)((X - guess) ** 2, axis=1) for X, guess in zip(layers, decoded, strict=True))
    assert_allclose(objective.reconstruction(outputs, objective.inputs, objective.present), dense, rtol=1e-4)


def test_contributions_equal_the_product_of_the_equivalent_dense_weights():
    layers = [RNG.normal(size=(24, p)).astype(np.float32) for p in (200, 70)]
    spaces, settings = [space_of(X) for X in layers], Vae(members=1, rank=None, training={"epochs": 20})
    ensemble = train_ensemble(spaces, settings, 1)
    weights, latent = {name: stacked[0] for name, stacked in ensemble.tensors.items()}, ensemble.latent[0]
    joint = (weights["encoder.joint.layers.0.weight"] @ weights["encoder.joint.layers.1.weight"])[:, :10]
    for slot, (X, space, linear) in enumerate(
        zip(layers, spaces, coordinate_maps(ensemble, spaces, settings), strict=True)
    ):
        compress = weights[f"encoder.blocks.{slot}.compress.weight"]
        dense = np.linalg.pinv(X) @ (space.coordinates / space.scale @ compress)  # gives the same activations from X
        product = dense @ weights[f"encoder.blocks.{slot}.project.weight"] @ np.split(joint, 2)[slot]
        assert_allclose(
            contributions([X.T], space, linear, ensemble.latent), np.abs(latent @ product.T).mean(axis=0), rtol=1e-3
        )


@pytest.fixture(scope="module")
def planted():
    frames, cohort = simulated_layers(patients=200)
    return row_spaces(frames), cohort.subtype


STRIVE_LIKE = {
    "members": 1,
    "rank": None,
    "network": {"gate": 256, "embedding": 64, "hidden": [64, 64, 32, 32, 32], "latent": 3},
}
PRINTED = {"cross_layer": False, "epochs": 40, "learning_rate": 1e-3}


@pytest.mark.parametrize(
    ("settings", "method", "least"),
    [
        ({"members": 6}, "consensus", 0.9),
        ({"members": 6, "network": {"attention": False}}, "consensus", 0.9),
        (STRIVE_LIKE | {"training": PRINTED | {"kl_weight": 0.003}}, "kmeans", 0.6),
        (
            {
                "members": 1,
                "joined": True,
                "network": {"latent": 3},
                "training": PRINTED | {"error": "sum", "kl_weight": 1},
            },
            "kmeans",
            0.75,
        ),
    ],
)
def test_the_latent_space_alone_recovers_planted_subtypes(planted, settings, method, least):
    """The papers' single networks are held to less than an ensemble."""
    spaces, truth = planted
    ensemble = train_ensemble(spaces, Vae(**settings), 1)
    assert adjusted_rand_score(truth, solve(partitioner(ensemble, method), [4], 2, 1).labels[4]) >= least


def test_the_printed_loss_collapses_and_that_is_an_error(planted):
    with pytest.raises(UserError, match="collapsed"):
        train_ensemble(planted[0], Vae(**STRIVE_LIKE, training=PRINTED | {"kl_weight": 1}), 1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_finds_the_subtypes_that_a_cpu_finds(planted, monkeypatch):
    on_gpu = train_ensemble(planted[0], Vae(members=6), 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    on_cpu = train_ensemble(planted[0], Vae(members=6), 1)
    assert (
        adjusted_rand_score(*(solve(partitioner(z, "consensus"), [4], 2, 1).labels[4] for z in (on_gpu, on_cpu))) > 0.95
    )


def test_a_gpu_that_fails_leaves_training_to_the_cpu(monkeypatch, capsys):
    def too_old(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nand advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    assert training_device().type == "cpu"
    assert "on the CPU, since the GPU fails: CUDA error: no kernel image" in capsys.readouterr().err


def test_adam_equals_torchs():
    ours, theirs = (torch.linspace(-1, 1, 5).requires_grad_() for _ in range(2))
    for parameter, optimiser in ((ours, Adam([ours], 0.1)), (theirs, torch.optim.Adam([theirs], 0.1))):
        for _ in range(5):
            optimiser.zero_grad()
            (parameter - 0.3).square().sum().backward()
            optimiser.step()
    assert_allclose(ours.detach(), theirs.detach(), rtol=1e-5)
