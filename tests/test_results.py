"""The published results, and what is made from them."""

import pytest

from figbench.report.anonymize import anonymized
from figbench.report.file import encode, find, read
from figbench.report.validate import faults
from scripts.publish_results import RESULTS, SHIPPED, generated


@pytest.mark.parametrize("path", find([RESULTS]), ids=lambda path: path.name)
def test_each_report_is_whole_valid_and_anonymous(path):
    report = read(path)
    assert report.complete
    assert not [*faults(report)]
    assert encode(anonymized(report)) == path.read_bytes()


def test_the_tables_the_readme_and_the_references_are_in_step():
    files = generated()
    stale = [path.name for path, text in files.items() if path.read_text("utf-8") != text]
    assert not stale, "run: python -m scripts.publish_results"
    assert {*SHIPPED.iterdir(), *(RESULTS / "tables").iterdir()} <= {*files}
    assert "| stock | tuned |" in files[RESULTS.parent / "README.md"]
