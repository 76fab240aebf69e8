import pytest

from teashi.hub import Hub, process
from tests.support.mcp_servers import Journal
from tests.support.mcp_servers_http import http_server


@pytest.fixture
async def hub_of(home, capfd):
    """Makes hubs that share a cache, as successive launches do. None may write to the terminal."""
    hubs = []

    def make(*specs, **options):
        hubs.append(Hub(specs, state=home / "state", cache=home / "cache", **options))
        return hubs[-1]

    yield make
    for hub in hubs:
        await hub.aclose()
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def no_grace(monkeypatch):
    """A server that does not end with its input is ended at once."""
    monkeypatch.setattr(process, "_EXIT_GRACE_SECONDS", 0)


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path / "journal")


@pytest.fixture
def site():
    with http_server() as running:
        yield running
