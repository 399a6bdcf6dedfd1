from importlib import import_module

import pytest

from whyred_store.readers.formats import FORMATS, format_of


@pytest.mark.parametrize("row", FORMATS, ids=lambda row: row.module)
def test_a_row_names_a_reader_and_one_way_to_recognise_it(row):
    assert callable(import_module(f"whyred_store.readers.{row.module}").read)
    assert sum(map(bool, (row.keys, row.roots, row.line))) == 1
    assert format_of(row.module) is row
