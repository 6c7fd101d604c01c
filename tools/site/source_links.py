"""A Sphinx extension that links each file in the library's reading order to a page of its source.

viewcode renders the pages. A site without solutions has no viewcode, and so has no links.
"""

from importlib import import_module

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

from ..paths import ROOT

PAGE, SECTION_ID = "chapters/library", "a-reading-order"
LIBRARY_DIRECTORY = ROOT / "lib" / "evidencelab"


def _register_source_page(app: Sphinx, file: str) -> str:
    """Add `file` to viewcode, which lists only documented modules. Return its page name."""
    stem = f"evidencelab/{file.removesuffix('.py')}"
    module, code = stem.replace("/", "."), (LIBRARY_DIRECTORY / file).read_text()
    no_anchors: dict[str, str] = {}  # for its definitions, and for their entries in the reference
    viewcode_modules = vars(app.env).setdefault("_viewcode_modules", {})
    viewcode_modules.setdefault(module, (code, no_anchors, no_anchors, module))
    return f"_modules/{stem}"


def _add_source_links(app: Sphinx, tree: nodes.document, page: str) -> None:
    if page != PAGE or app.builder.format != "html":
        return
    (section,) = (node for node in tree.findall(nodes.section) if SECTION_ID in node["ids"])
    for literal in list(section.findall(nodes.literal)):
        if literal.astext().endswith(".py"):
            uri = app.builder.get_relative_uri(page, _register_source_page(app, literal.astext()))
            link = nodes.reference("", "", literal.deepcopy(), internal=True, refuri=uri)
            literal.parent.replace(literal, link)


def _find_source(app: Sphinx, module_name: str) -> tuple[str, dict]:
    """Also list each method under its class's subclasses, so that inherited members have links."""
    module, analyzer = import_module(module_name), ModuleAnalyzer.for_module(module_name)
    analyzer.find_tags()
    tags = dict(analyzer.tags)
    for name, tag in analyzer.tags.items():
        class_name, _, member = name.partition(".")
        if member and isinstance(cls := getattr(module, class_name, None), type):
            subclasses: list[type] = cls.__subclasses__()
            for subclass in subclasses:
                tags.setdefault(f"{subclass.__name__}.{member}", tag)
    return analyzer.code, tags


def setup(app: Sphinx) -> dict[str, bool]:
    if "sphinx.ext.viewcode" in app.extensions:
        app.connect("viewcode-find-source", _find_source)
        app.connect("doctree-resolved", _add_source_links)
    return {"parallel_read_safe": True}
