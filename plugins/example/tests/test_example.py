import pytest

from gazezoo.testing import check_part, parts_named


@pytest.mark.parametrize(("kind", "name"), parts_named("gazezoo-example"))
def test_each_part_keeps_the_contract(kind, name):
    check_part(kind, name)
