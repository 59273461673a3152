import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def in_this_process(monkeypatch):
    """Runs an own attack or detector in this process, so that it can keep what it was given."""
    monkeypatch.setattr("robustrec.core.isolation.calls._pickled", lambda call, kind: call)
    monkeypatch.setattr("robustrec.core.isolation.calls.call_hosted", lambda call, timeout, code: call())
