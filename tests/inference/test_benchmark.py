import sys
from importlib.util import find_spec

import pytest

from scripts.benchmark.peers import import_openvino


@pytest.mark.skipif(find_spec("openvino") is None, reason="only the benchmark uses OpenVINO")
def test_the_openvino_peer_has_no_way_to_send_telemetry(monkeypatch):
    for part in ("backend", "main"):  # Without these its real client cannot load, even if the guard is broken.
        monkeypatch.setitem(sys.modules, f"openvino_telemetry.{part}", None)
    import_openvino()
    assert sys.modules["openvino_telemetry"] is None
    assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("telemetry_stub")
