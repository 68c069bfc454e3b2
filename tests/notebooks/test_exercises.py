"""Exercises and solutions must survive a learner who edits the lesson and runs it all again."""

import ast
import builtins
import re
import symtable

import jupytext
import pytest

from tools.lessons import NOTEBOOKS, has_tag

LESSONS = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.py"))
every_lesson = pytest.mark.parametrize("source", LESSONS, ids=lambda path: path.stem)


class Names:
    """The notebook-wide names that a cell imports, binds and reads, and its functions' reads."""

    def __init__(self, cell):
        # A comprehension's variable is its own, but Python 3.12 lists it with the module's.
        code = ast.unparse(Generators().visit(ast.parse(cell.source)))
        table = symtable.symtable(code, "cell", "exec")
        symbols = table.get_symbols()
        self.imported = {s.get_name() for s in symbols if s.is_imported()}
        self.bound = {s.get_name() for s in symbols if s.is_assigned()}
        self.read = global_reads(table)
        self.functions = {
            child.get_name(): global_reads(child)
            for child in table.get_children()
            if child.get_name() in self.bound
        }


class Generators(ast.NodeTransformer):
    def visit_ListComp(self, node):
        self.generic_visit(node)
        element = ast.Tuple([node.key, node.value]) if hasattr(node, "key") else node.elt
        return ast.GeneratorExp(element, node.generators)

    visit_SetComp = visit_DictComp = visit_ListComp


def global_reads(table):
    own = {s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global()}
    return own.union(*map(global_reads, table.get_children())) - set(vars(builtins))


def tagged(source, tag):
    return [cell for cell in jupytext.read(source).cells if has_tag(cell, tag)]


@pytest.mark.slow
@every_lesson
def test_each_exercise_has_a_solution_that_passes_and_a_mistake_that_fails(source):
    """nbval runs these assertions; this makes sure that they are there."""
    stubs = tagged(source.with_suffix(".ipynb"), "exercise")
    solutions = "\n".join(cell.source for cell in tagged(source, "solution"))
    assert 2 <= len(stubs) <= 3
    for stub in stubs:
        checker = re.search(r"^check_\w+(?=\()", stub.source, re.MULTILINE).group()
        assert f"assert {checker}(" in solutions
        assert f"assert not {checker}(" in solutions
        assert "Not answered yet" in stub.outputs[-1].text


@every_lesson
def test_a_folded_solution_gives_nothing_away(source):
    """JupyterLab shows a folded cell's first line, and what it prints when it is run."""
    for cell in tagged(source.with_suffix(".ipynb"), "solution"):
        assert re.fullmatch(r"# Solution \d+\.\d", cell.source.splitlines()[0])
        assert not cell.outputs, cell.source


@pytest.mark.slow
@every_lesson
def test_a_solution_leaves_the_learners_names_alone_and_no_other_cell_needs_it(source):
    for cell in jupytext.read(source).cells:
        if has_tag(cell, "solution"):
            assert all(name.startswith("solution") for name in Names(cell).bound), cell.source
        elif cell.cell_type == "code":
            assert not any(name.startswith("solution") for name in Names(cell).read), cell.source


@pytest.mark.slow
@every_lesson
def test_a_checker_reads_only_the_variables_that_its_exercise_names(source):
    """Or a learner who has changed `t` further up is told that the right answer is wrong."""
    modules, functions, own, named = set(), {}, set(), set()
    for cell in jupytext.read(source).cells:
        if cell.cell_type == "markdown":
            own, named = set(), set(re.findall(r"`(\w+)[^`]*`", cell.source))
            continue
        names = Names(cell)
        modules |= names.imported
        if has_tag(cell, "exercise") or has_tag(cell, "solution"):
            own |= names.bound
            reached = names.read - own
            while more := set().union(*(functions.get(name, ()) for name in reached)) - reached:
                reached |= more
            earlier_checkers = {name for name in reached if name.startswith(("check_", "solution"))}
            borrowed = reached - modules - set(functions) - named - earlier_checkers
            assert not borrowed, cell.source
        functions = {k: v for k, v in functions.items() if k not in names.bound} | names.functions
