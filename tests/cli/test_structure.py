"""How the source files depend on each other."""
import graphlib
import re
import subprocess

import pytest

from viewing import ROOT, need

MAY_INCLUDE = {"shared": {"shared"}, "collector": {"collector", "shared"},
               "analyzer": {"analyzer", "shared"},
               "cli": {"cli", "collector", "analyzer", "shared"}}
SOURCES = sorted(path.relative_to(ROOT) for top in MAY_INCLUDE
                 for path in (ROOT / top).rglob("*.[ch]"))


def includes(source):
    """The modules that a file includes. A module is a .c file and the .h file of the same name."""
    return set(re.findall(r'^#include "(.+)\.h"', (ROOT / source).read_text(), re.M))


@pytest.mark.parametrize("order", [sorted, lambda names: sorted(names, reverse=True)],
                         ids=["forward", "backward"])
def test_all_headers_can_be_included_together(order):
    headers = order(str(source) for source in SOURCES if source.suffix == ".h")
    libraries = re.search(r"^LIBRARIES := (.*)", (ROOT / "Makefile").read_text(), re.M)[1]
    flags = subprocess.check_output([need("pkg-config"), "--cflags-only-I", *libraries.split()],
                                    text=True).replace("-I", "-isystem").split()
    result = subprocess.run([need("gcc"), "-std=gnu11", "-D_GNU_SOURCE", "-Werror", f"-I{ROOT}",
                             *flags, "-fsyntax-only", "-xc", "-"], text=True, capture_output=True,
                            input="".join(f'#include "{header}"\n' for header in headers))
    assert headers and result.returncode == 0, result.stderr


def test_no_modules_include_each_other():
    graph = {}
    for source in SOURCES:
        module = str(source.with_suffix(""))
        graph.setdefault(module, set()).update(includes(source) - {module})
    assert "shared/event" in graphlib.TopologicalSorter(graph).static_order()  # or CycleError


def test_includes_inside_the_analyzer_point_one_way():
    """Each part includes only those before it. The reports see nothing but the snapshot's JSON."""
    order = ["rolling", "trackers", "host", "hitches", "rules", "analysis", "snapshot", "export"]
    aliases = {"stacks": "hitches", "history": "rolling", "feed": "analysis"}

    def part(path):
        name = str(path).split("/")[1].split(".")[0]
        return aliases.get(name, name)

    pairs = {(part(source), part(module)) for source in SOURCES if source.parts[0] == "analyzer"
             for module in includes(source) if module.startswith("analyzer/")}
    assert {pair for pair in pairs if "report" in pair} == {("report", "report")}
    assert [(user, used) for user, used in pairs - {("report", "report")}
            if order.index(used) > order.index(user)] == []


def test_only_cli_sees_both_the_collector_and_the_analyzer():
    assert [(str(source), module) for source in SOURCES for module in includes(source)
            if module.split("/")[0] not in MAY_INCLUDE[source.parts[0]]] == []
