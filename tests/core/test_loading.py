import gc

import pytest

from teashi.core.loading import import_sdk, long_lived


def test_the_collector_is_left_as_it_was_found():
    with long_lived():
        assert import_sdk("json").loads("1") == 1
        assert not gc.isenabled()
    with pytest.raises(ModuleNotFoundError):
        import_sdk("no_such_sdk")
    assert gc.isenabled()
