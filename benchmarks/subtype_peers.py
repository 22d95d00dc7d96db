"""Other ways to find k subtypes. Layers are frames with patients in rows, and a patient may lack some."""

import contextlib
import io
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from benchmarks.simple_peers import z_scores

FEATURES = 2000


def _views(layers, patients):
    """With NaN for a patient who lacks the layer."""
    return [z_scores(values, patients, FEATURES).reindex(patients) for values in layers.values()]


def pca_and_k_means(layers, patients, k):
    joined = np.hstack([view.fillna(0) / np.sqrt(view.shape[1]) for view in _views(layers, patients)])
    points = PCA(10, svd_solver="full").fit_transform(joined)
    return pd.Series(KMeans(k, n_init=20, random_state=0).fit_predict(points), patients)


def neighbour_graph(layers, patients, k):
    """Spectral clustering of the neighbour graphs, averaged over the layers that both patients have."""
    links, shared = np.zeros((2, len(patients), len(patients)))
    for values in layers.values():
        has = patients.isin(values.index)
        left, spread, _ = np.linalg.svd(z_scores(values.loc[patients[has]], patients, FEATURES), False)
        points = normalize(left[:, :30] * spread[:30])
        likeness = points @ points.T
        near = (likeness >= np.sort(likeness)[:, [-max(10, has.sum() // 10)]]).astype(float)
        links[np.ix_(has, has)] += near + near.T
        shared[np.ix_(has, has)] += 1
    labels = SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(links / shared.clip(1) + 1e-6)
    return pd.Series(labels, patients)


def mofa_on(views, k):
    """K-means on ten factors."""
    from mofapy2.run.entry_point import entry_point

    with contextlib.redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_options(use_float32=True)
        model.set_data_matrix([[view.to_numpy(copy=True)] for view in views])
        model.set_model_options(factors=10)
        model.set_train_options(convergence_mode="fast", seed=1, quiet=True)
        model.build()
        model.run()
    factors = model.model.nodes["Z"].getExpectation()
    return pd.Series(KMeans(k, n_init=20, random_state=1).fit_predict(factors), views[0].index)


def mofa2(layers, patients, k):
    return mofa_on(_views(layers, patients), k)


def similarity_network_fusion(layers, patients, k):
    """With snfpy's defaults. It needs every layer, so one that a patient lacks counts as average."""
    import snf

    views = [view.fillna(0).to_numpy() for view in _views(layers, patients)]
    # snfpy calls this check with an argument that scikit-learn has since renamed.
    with mock.patch("snf.compute.check_array", lambda array, **_: np.array(array)):
        fused = snf.snf(snf.make_affinity(views))
    return pd.Series(SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(fused), patients)


SUBTYPE_PEERS = [pca_and_k_means, neighbour_graph, mofa2, similarity_network_fusion]
