"""XML annotations, read within limits."""

from pathlib import Path

from lxml import etree

from vggloc.core.errors import InputError
from vggloc.data.parsing.text import checked_size, label_encoding
from vggloc.data.problems import layout_hint

MAX_BYTES = 2**28
MAX_DEPTH = 32
type Element = etree._Element
_too_deep = etree.XPath("/*" * (MAX_DEPTH + 1))


def read_xml(file: Path) -> Element:
    encoding = label_encoding.get() or None  # none leaves it to the file's declaration
    try:
        parser = etree.XMLParser(
            encoding=encoding, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        root = etree.fromstring(checked_size(file, MAX_BYTES).read_bytes().lstrip(), parser)
        if (declarations := root.getroottree().docinfo.internalDTD) is not None and declarations.entities():
            raise ValueError("it declares entities, which labels never need")
        if _too_deep(root):
            raise ValueError(f"nested deeper than {MAX_DEPTH} levels")
    except (etree.LxmlError, ValueError, LookupError) as error:
        cause = str(getattr(error, "msg", error))
        hint = f"; save it as UTF-8, or {layout_hint('encoding: gbk')}" if "encoding" in cause.lower() else ""
        raise InputError(f"{file}: malformed XML: {cause}{hint}") from None
    return root
