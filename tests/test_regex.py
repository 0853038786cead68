"""The quick forms of regular expressions agree with the plain ones."""

import pkgutil
import re
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skillgate
from skillgate.analysis.scan.long_runs import Runs
from skillgate.core.regex import regex


def test_every_deferred_expression_compiles():
    names = (each.name for each in pkgutil.walk_packages(skillgate.__path__, "skillgate."))
    modules = [import_module(name) for name in names if not name.endswith("__main__")]
    values = (value for module in modules for value in vars(module).values())
    deferred = [value for value in values if type(value) is type(regex(""))]
    assert len(deferred) > 100
    assert all(expression.pattern for expression in deferred)


@pytest.mark.parametrize("character_class", [r"\s", "[a+/]", r"\w"])
@given(st.text("a+?/ \n\x00\x01\x1c\xa0é\u3000\U000e0041\udc80"))
def test_runs_are_those_that_the_expression_finds(character_class, text):
    expected = [run.span() for run in re.finditer(character_class + "{3,}", text)]
    assert [run.span() for run in Runs(character_class, 3).finditer(text)] == expected
