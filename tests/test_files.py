import pytest

from bayesfit import InputError
from bayesfit.files import Files


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("toml", "a = 1\nb =\u00a02\n", "line 2 has a no-break space"),
        ("toml", "a = 1\n\u200bb = 2\n", "line 2 has a zero width space"),
        ("json", '{"a":\n\u00a01}', "line 2 has a no-break space"),
        ("yaml", "a: 1\nb:\u00a02\nc: 3\n", "line 2 has a no-break space"),
        ("yaml", "a:\n\t- 1\n", "line 2 has a tab"),
        ("toml", "a = 1\nb = \u22122.0\n", "line 2 has the Unicode minus sign"),
        ("json", '{"a": [1,\n\u20130.5]}', "line 2 has the Unicode en dash"),
        # These are valid YAML, but not what was meant.
        ("yaml", "a:\n\u00a0\u00a0b: 1\n", "line 2 has a no-break space"),
        ("yaml", "a:\u00a01\n", "line 1 has a no-break space"),
    ],
)
def test_a_character_that_looks_like_a_space_or_a_minus_is_named(tmp_path, kind, text, cause):
    (path := tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=cause):
        getattr(Files(), kind)(path)


def test_such_a_character_may_stand_in_text(tmp_path):
    (path := tmp_path / "file").write_text("description: 13\u00a0TeV\n")
    assert Files().yaml(path) == {"description": "13\u00a0TeV"}


@pytest.mark.parametrize("text", ["a: " + "[" * 500 + "]" * 500, "a: " + "[\n" * 100_000, "- " * 100_000])
def test_deep_nesting_is_refused(tmp_path, text):
    (path := tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match="nest"):
        Files().yaml(path)
