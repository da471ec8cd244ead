import warnings

import pytest


@pytest.mark.parametrize("category", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
@pytest.mark.parametrize("module", ["gazezoo.data.feed", "gazezoo_plugins.faces.yunet", "support", __name__])
def test_a_deprecated_call_in_our_own_code_fails_its_test(category, module):
    with pytest.raises(category):
        warnings.warn_explicit("deprecated", category, "file.py", 1, module)
