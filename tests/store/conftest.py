import pytest

from tests.support import databases


@pytest.fixture(scope="session")
def postgres():
    with databases.postgres() as server:
        yield server


@pytest.fixture
def url(postgres):
    """An empty database."""
    postgres.run("DROP SCHEMA IF EXISTS teashi CASCADE")
    return postgres.url("admin", databases.ADMIN_PASSWORD)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.external)])
def place(request, home, monkeypatch):
    """Each kind of store in turn, as the default of every agent and command."""
    place = request.getfixturevalue("url") if request.param == "postgres" else str(home / "runs.db")
    monkeypatch.setenv("TEASHI_STORE", place)
    return place
