import pickle

import pytest

from lpc_stream import PairwiseClassifier, learners, save
from lpc_stream.cli.commands import precompile
from lpc_stream.estimators.contents import Contents


def test_every_defaults_work_can_be_sent_to_another_process():
    for model in precompile._usual_models():
        units = Contents(model).units()
        assert pickle.loads(pickle.dumps(units)) == units != []


@pytest.mark.slow
def test_the_command_fills_the_cache_for_a_model(command, tmp_path, monkeypatch):
    save(PairwiseClassifier(learners.Perceptron()), tmp_path / "model")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert command("precompile", tmp_path / "model")[::2] == (0, "")
    compiled = {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbc")}
    assert compiled > {"run_dict", "run_batch", "score_dict", "read_terms"}
