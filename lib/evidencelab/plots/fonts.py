"""Fallback fonts for characters that Matplotlib's default lacks, as in Chinese names."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

UNASSIGNED_CHARACTER = "\U00050000"  # only a font of placeholders, such as Last Resort, has it


def add_fallback_fonts(ax: Axes) -> Axes:
    """Add installed fonts to the axes' text, for any characters that its own font lacks."""
    texts = [text for text in ax.findobj(Text) if not text.get_text().isascii()]
    missing: set[str] = set()
    for text in texts:
        characters = set(text.get_text()) - {"\n"}
        missing |= characters - _get_supported_characters(
            font_manager.findfont(text.get_fontproperties()), characters
        )
    fallbacks = _find_families(frozenset(missing)) if missing else []
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fallbacks])))
    return ax


@cache
def _find_families(characters: frozenset[str]) -> list[str]:
    """Return families that cover `characters`: the widest coverage first, and then sans serif."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(Exception):  # Matplotlib also skips any font that it can't read
            manager.addfont(path)  # it was installed after Matplotlib made its list
    supported = {
        font.name: _get_supported_characters(font.fname, {*characters, UNASSIGNED_CHARACTER})
        for font in manager.ttflist
    }
    families, missing = [], set(characters)
    for name in sorted(
        supported, key=lambda name: (-len(supported[name]), "Sans" not in name, name)
    ):
        if supported[name] & missing and UNASSIGNED_CHARACTER not in supported[name]:
            families.append(name)
            missing -= supported[name]
    return families


def _get_supported_characters(path: str, characters: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):  # it has been removed, or damaged
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
