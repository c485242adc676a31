"""JUnit XML: a suite for each device, and a case for each cell."""

from collections import defaultdict
from collections.abc import Sequence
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
        case = Element("testcase", name=printable(f"the run of {started} finished"))
        SubElement(case, "error", type="interrupted", message="Results may be missing.")
        by_device[device].append(case)
    root = Element("testsuites", name="figbench")
    for device, cases in by_device.items():
        suite = SubElement(root, "testsuite", name=printable(device))
        suite.extend(cases)
        for case in cases:
            case.set("classname", printable(device))
    for counted in (root, *root):
        for attribute, tag in {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
        }.items():
            counted.set(attribute, str(len([*counted.iter(tag)])))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(cell: Cell, name: str) -> Element:
    timed = cell.result.timed_steps * sum(sum(repeat.step_seconds) for repeat in cell.repeats)
    case = Element("testcase", name=name, time=f"{timed:.3f}")
    if cell.failure:
        status, reason = cell.failure.result.status, printable(cell.failure.result.reason or "")
        tag = "failure" if status == "wrong_result" else "error"
        SubElement(case, tag, type=status, message=reason).text = reason
    if (entry := entry_of(cell, STEP)).shown:
        remarks = [
            f"{entry.shown.median:.6g} {STEP.unit}",
            entry.ends,
            f"n={entry.n}",
            *entry.flags,
        ]
        SubElement(case, "system-out").text = ", ".join(filter(None, remarks))
    return case
