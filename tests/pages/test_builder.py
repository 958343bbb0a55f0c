"""Which pages may be replaced."""

import pytest
from photographs import dump

from partsynth.core.errors import InputError
from partsynth.pages.builder import write_page


def test_a_page_of_0_1_0_is_replaced(tmp_path):
    old = '<!doctype html>\n<html lang="en"><head><meta name="generator" content="partsynth"><meta charset="utf-8">'
    write_page(page := dump(tmp_path / "index.html", old), "<New>")
    assert page.read_text().startswith(old) and "<h1>&lt;New&gt;</h1>" in page.read_text()


def test_a_report_is_not_replaced_by_another_page(demo_dataset, tmp_path):
    report = (demo_dataset / "report/index.html").read_text()
    with pytest.raises(InputError, match="left as it is"):
        write_page(page := dump(tmp_path / "index.html", report), "Scores")
    assert page.read_text() == report
