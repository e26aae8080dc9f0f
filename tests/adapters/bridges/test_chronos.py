"""`chronos`, on a network of a few random weights, so that nothing is downloaded."""

import numpy as np
import pytest

from sensorbench.adapters import ModelError, catalog, detector, saving
from sensorbench.adapters.bridges.chronos import folder_digest

ROWS = np.random.default_rng(0).normal(size=(120, 2)).cumsum(axis=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    bolt = pytest.importorskip("chronos.chronos_bolt")
    shape = {"context_length": 32, "prediction_length": 8, "quantiles": [0.1, 0.5, 0.9]}
    config = bolt.T5Config(
        d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, decoder_start_token_id=0,
        chronos_config=shape | {"input_patch_size": 4, "input_patch_stride": 4},
        chronos_pipeline_class="ChronosBoltPipeline",
    )  # fmt: skip
    path = tmp_path_factory.mktemp("Bolt")
    bolt.ChronosBoltModelForForecasting(config).save_pretrained(path)
    return path


@pytest.fixture(scope="module")
def model(folder):
    return detector(f"chronos:{folder}", window=12, stride=4, screen=False).fit(ROWS)


def test_a_score_is_the_error_of_the_librarys_forecast_from_earlier_rows(folder, model):
    import torch
    from chronos import BaseChronosPipeline

    rows = model.scaler_(ROWS)
    context = torch.tensor(rows[32:40].T)
    medians = BaseChronosPipeline.from_pretrained(folder).predict(context, 4)[:, 1].numpy().T
    errors = (rows[40:44] - medians) / np.diff(rows[10:], axis=0).std(axis=0)
    expected = np.sqrt(np.square(errors).mean(axis=1))
    np.testing.assert_allclose(model.decision_function(ROWS)[40:44], expected, rtol=1e-4)


def test_it_streams_and_is_stored_without_its_weights(model):
    stream = saving.loads(saving.dumps(model)).stream()
    parts = [stream.update(part) for part in np.split(ROWS, [1, 2, 13, 14, 15, 16, 17, 50])]
    np.testing.assert_allclose(np.concatenate(parts), model.decision_function(ROWS), rtol=1e-4)
    assert not model.offline and b"safetensors" not in saving.dumps(model)


def test_other_weights_in_one_folder_are_another_model(tmp_path):
    digests = set()
    for weights in (b"one", b"two", b"one"):
        (tmp_path / "model.safetensors").write_bytes(weights)
        digests.add(folder_digest(str(tmp_path)))
    assert len(digests) == 2 and folder_digest("amazon/chronos-2") == ""


def test_it_runs_only_when_it_is_named_and_a_wrong_folder_is_not_downloaded(folder, tmp_path):
    assert "chronos" not in {entry.name for entry in catalog.ENTRIES["detection"]}
    assert detector("Chronos:amazon/chronos-2").source == "amazon/chronos-2"
    with pytest.raises(ModelError, match="neither a folder nor a name"):
        detector("chronos:./gone").fit(ROWS)
    with pytest.raises(ModelError, match="holds no Chronos model"):
        detector(f"chronos:{tmp_path}", window=20).fit(ROWS)
