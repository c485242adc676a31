"""JUnit XML: a suite for each device, and a case for each cell."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from figbench.compare.cells import Cell, interrupted
from figbench.compare.metrics import STEP
from figbench.publish.entries import entry_of
from figbench.publish.export.names import names
from figbench.report.words import printable


def render(cells: Sequence[Cell]) -> str:
    name, by_device = names(cells, with_device=False), defaultdict(list)
    for cell in cells:
        by_device[cell.device].append(_case(cell, name[cell]))
    for device, started in interrupted(cells):
        finished = case(f"the run of {started} finished", "error", "interrupted", "It did not.")
        by_device[device].append(finished)
    return document(by_device)


def case(name: str, tag: str | None = None, kind: str = "", message: str = "") -> Element:
    """`tag` is "failure" or "error", unless it passed."""
    element = Element("testcase", name=printable(name))
    if tag:
        SubElement(element, tag, type=kind, message=printable(message)).text = printable(message)
    return element


def document(suites: Mapping[str, Sequence[Element]]) -> str:
    root = Element("testsuites", name="figbench")
    for name, cases in suites.items():
        SubElement(root, "testsuite", name=printable(name)).extend(cases)
        for each in cases:
            each.set("classname", printable(name))
    for counted in (root, *root):
        for total, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            counted.set(total, str(len([*counted.iter(tag)])))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(cell: Cell, name: str) -> Element:
    element = case(name)
    if cell.failure:
        result = cell.failure.result
        tag = "failure" if result.status == "wrong_result" else "error"
        element = case(name, tag, result.status, result.reason or "")
    timed = cell.result.timed_steps * sum(sum(repeat.step_seconds) for repeat in cell.repeats)
    element.set("time", f"{timed:.3f}")
    if (entry := entry_of(cell, STEP)).shown:
        remarks = [f"{entry.text} {STEP.unit}", entry.ends, f"n={entry.n}", *entry.flags]
        SubElement(element, "system-out").text = ", ".join(filter(None, remarks))
    return element
