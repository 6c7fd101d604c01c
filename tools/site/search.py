"""A Sphinx extension that lists the book's sections for _static/search.js.

Sphinx's own index has only pages and single words. It can't find a phrase or "3.11", and its
excerpts need a server. Here each section has its text, and the terms that it teaches: those in
bold, the sections of BDA3 that it names, and those whose entries in the glossary link to it. A
solution has only its title, so that no excerpt reveals an answer.
"""

import html
import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from docutils import nodes
from latex2mathml.converter import convert_to_element
from sphinx import addnodes
from sphinx.application import Sphinx

GLOSSARY = "chapters/glossary"
NUMBERED_PAGE = re.compile(r"(chapter|exercise|solution)s/0?(\d+)_.*")
CITATION = re.compile(r"(?i)(chapter|exercise|solution)( \d+)?")
SECTION_NODES = (nodes.section, addnodes.desc)  # the second is an entry of the library's reference
SKIPPED_NODES = (nodes.title, nodes.raw, nodes.math_block, addnodes.desc_signature)
CODE_NODES = (nodes.literal_block, nodes.doctest_block)
PAGE_WEIGHTS = {  # by page name prefix, so that chapters rank first
    r"chapters/\d": 1,
    "chapters/(glossary|setup)": 0.8,
    "chapters/(library|bibliography)": 0.45,
    "": 0.7,
}
MATHML_TEMPLATES = {
    "mfrac": "{}/{}",
    "msqrt": "√{}",
    "msub": "{}_{}",
    "msup": "{}^{}",
    "mspace": " ",
}
MATHML_TEMPLATES |= {"msubsup": "{}_{}^{}", "mover": "{}"}

sections: dict[str, dict[str, Any]] = {}  # by URL
glossary_terms: dict[str, list[str]] = {}  # the glossary's terms, by the URL that they link to
link_texts: dict[str, set[str]] = {}  # the text of each link, by its URL


def _walk_section(section: nodes.Node) -> Iterator[nodes.Node]:
    """Yield the descendants of `section`, except subsections, cell outputs and SKIPPED_NODES."""
    for child in section.children:
        is_output = isinstance(child, nodes.container) and "cell_output" in child["classes"]
        # An exception's name should lead to Troubleshooting, and not to each entry that raises it.
        is_raises = isinstance(child, nodes.field) and child[0].astext() == "Raises"
        if not (isinstance(child, SECTION_NODES + SKIPPED_NODES) or is_output or is_raises):
            yield child
            if not isinstance(child, (*CODE_NODES, nodes.math)):
                yield from _walk_section(child)


def _extract_text(section: nodes.Node) -> str:
    fragments = []
    for node in _walk_section(section):
        if isinstance(node, nodes.math):
            fragments.append(_format_mathml(convert_to_element(node.astext())))
        elif isinstance(node, nodes.Text):
            fragments.append(node)
        elif not isinstance(node, nodes.Inline):
            fragments.append(" ")
    return " ".join("".join(fragments).split())


def _format_mathml(formula: Element) -> str:
    """Format MathML as one line of plain text, such as "√(2/n)"."""
    parts = [_format_mathml(child) for child in formula]
    if formula.tag in MATHML_TEMPLATES:
        bracketed = (part if re.fullmatch(r"[\w.]+|.", part) else f"({part})" for part in parts)
        return re.sub(r"\^2$", "²", MATHML_TEMPLATES[formula.tag].format(*bracketed))
    text = html.unescape(formula.text or "")
    is_spaced = text in ("=", "<", ">", "≤", "≥", "~", "+", "log", "exp", "∣", "≈")
    return "".join(parts) or (f" {text} " if is_spaced else text.replace(",", ", "))


def _extract_terms(section: nodes.Node, page: str) -> Iterator[str]:
    for node in _walk_section(section):
        is_italic, text = isinstance(node, nodes.emphasis), node.astext()
        if is_italic and text.startswith("In BDA3"):
            yield from re.findall(r"\d+\.\d+", text)
        elif is_italic and page == GLOSSARY:
            yield text
        elif isinstance(node, nodes.strong) and re.fullmatch(r"chapters/\d.*", page):
            yield from re.findall(r"^[\w%'-]+(?: [\w'-]+){0,3}$", text)  # the rest is emphasis


def _extract_links(section: nodes.Node, page: str) -> Iterator[tuple[str, str]]:
    """Yield the text and the URL of each link to another page."""
    for node in _walk_section(section):
        if isinstance(node, nodes.reference) and "refuri" in node:
            url = posixpath.join(posixpath.dirname(page), node["refuri"])
            yield node.astext(), posixpath.normpath(url)


def _get_entry_kind(entry: addnodes.desc) -> str:
    """Return "member" for a class member, and otherwise the Sphinx object type."""
    return "member" if isinstance(entry.parent, addnodes.desc_content) else entry["objtype"]


def _collect_sections(app: Sphinx, tree: nodes.document, page: str) -> None:
    root_section, is_solution = next(tree.findall(nodes.section)), page.startswith("solutions/")
    title = root_section[0].astext()
    weight = next(weight for prefix, weight in PAGE_WEIGHTS.items() if re.match(prefix, page))
    section_nodes = tree.findall(lambda node: isinstance(node, SECTION_NODES))
    for section in [root_section] if is_solution else section_nodes:
        heading: Any = section.children[0]
        name, anchors, kind = heading.astext(), section["ids"], ""
        terms = list(_extract_terms(section, page))
        if isinstance(section, addnodes.desc) and (anchors := heading["ids"]):
            name, kind = anchors[0].removeprefix("evidencelab."), _get_entry_kind(section)
        if section is root_section and (numbered := NUMBERED_PAGE.fullmatch(page)):
            terms.append(" ".join(numbered.groups()))
        if page == GLOSSARY and section is not root_section:
            terms.append(name)
            for _, url in _extract_links(section, page):
                glossary_terms.setdefault(url, []).extend(terms)
        for text, url in [] if is_solution else _extract_links(section, page):
            link_texts.setdefault(url, set()).add(CITATION.sub("", text))
        if anchors:
            code = (
                node.astext() for node in _walk_section(section) if isinstance(node, CODE_NODES)
            )
            fragment = "" if section is root_section else f"#{anchors[0]}"
            sections[f"{page}.html{fragment}"] = {
                "title": name if section is root_section else f"{title} > {name}",
                "name": name,
                "page": title,
                "kind": kind,
                "weight": weight,
                "terms": terms,
                "text": "" if is_solution else _extract_text(section),
                "code": "" if is_solution else " ".join(code),
            }


def _write_search_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        for url, terms in glossary_terms.items():
            unique_terms = {term.lower(): term for term in sections[url]["terms"] + terms}
            sections[url]["terms"] = list(unique_terms.values())
        records = [
            {"url": url, "links": sorted(link_texts.get(url, [])), **section}
            for url, section in sorted(sections.items())
        ]
        script = f"const SECTIONS = {json.dumps(records)};"
        (Path(app.outdir) / "_static" / "sections.js").write_text(script)


def _add_search_scripts(app: Sphinx, page: str, *_: Any) -> None:
    if page == "search":
        app.add_js_file("sections.js")


def setup(app: Sphinx) -> dict[str, bool]:
    # Every page is written on every build, or the index would omit the unchanged pages.
    app.connect("env-updated", lambda app, env: env.found_docs)
    app.connect("doctree-resolved", _collect_sections)
    app.connect("html-page-context", _add_search_scripts)
    app.connect("build-finished", _write_search_index)
    return {"parallel_read_safe": True}
