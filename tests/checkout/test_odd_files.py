import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkout_support import changes_since, failing
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.outline.model import words_of

PIECES = (
    "import export default from class def fun func function const it describe test @ @Tag = => "
    "( ) { } [ ] ; , . : * ' \" ` a b 1 new async as type / < > # //"
)


@pytest.mark.parametrize(
    "extension",
    ["py", "ts", "jsx", "java", "kt", "go", "json", "toml", "rb", "rs", "php", "c", "cpp"],
)
@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=25).map(" ".join))
def test_any_text_has_an_outline(extension, text):
    for unit in outline(text, extension).units.values():
        assert all(
            word in repr(text) or word in repr(unit.tokens) for word in words_of(unit.tokens)
        )


@pytest.mark.parametrize(
    "content",
    [
        b"(" * 50_000,
        b"import " * 50_000,
        b"from a import (\n" * 9000,
        b"\xff\0" * 99,
        b"/*" * 50_000,
    ],
    ids=["nested", "keywords", "unclosed", "binary", "comments"],
)
@pytest.mark.parametrize(
    ("test", "source", "module"),
    [("test_a.py", "import odd", "odd.py"), ("a.test.ts", "import './odd'", "odd.ts")],
)
def test_an_odd_file_is_still_a_suspect(repo, content, test, source, module):
    green = repo.commit("Start", {test: source, module: "start()"})
    culprit = repo.commit("Odd", {module: content})
    [suspect] = changes_since(repo, green, failing(test, "x")).suspects
    assert (suspect.commit, suspect.used) == (culprit, True)
