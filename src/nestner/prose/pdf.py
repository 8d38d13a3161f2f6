"""PDF, through PDFium: the text of each page, with what was typed into its forms."""

import re
from typing import Any

from nestner.errors import NestnerError
from nestner.prose.extracted import Prose
from nestner.prose.places import PAGE_BREAK

# A scanner may stamp a line of real text on its picture of a page.
_STAMP_CHARACTERS = 100
# A font that does not say which letters it draws gives control characters or private ones.
_NO_LETTER = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def read(content: bytes, encoding: str | None) -> Prose:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(content) as file:
            file.init_forms()
            pages = [_page_text(file, number) for number in range(len(file))]
    except pypdfium2.PdfiumError as error:
        if "password" in str(error):
            raise NestnerError("the PDF needs a password. Save a copy without one.") from None
        raise NestnerError("the PDF is damaged. Get a new copy.") from None
    if None in pages and not any(pages):
        raise NestnerError(
            "the PDF is a scan, or has no text that can be copied. Recognise its text first, "
            "as with `ocrmypdf --force-ocr scan.pdf text.pdf`."
        )
    unread = [f"page {number}, a scan" for number, page in enumerate(pages, 1) if page is None]
    return Prose(f"\n\n{PAGE_BREAK}".join(page or "" for page in pages), unread=unread)


def _page_text(file: Any, number: int) -> str | None:
    """None for a page that shows something, but has no text for it."""
    page = file[number]
    if file.formenv:
        page.flatten()
        page.close()
        page = file[number]
    text: str = page.get_textpage().get_text_range().strip()
    # PDFium joins the halves of a hyphenated word with this mark, in place of the line's end.
    text = re.sub("[\x02\ufffe]", "-\n", text.replace("\r\n", "\n"))
    text = re.sub(f"[\r{PAGE_BREAK}]", " ", text)
    is_garbled = len(_NO_LETTER.findall(text)) > len(text) / 4
    is_scan = len(text) < _STAMP_CHARACTERS and _is_picture(page, has_text=bool(text))
    page.close()
    return None if is_garbled or is_scan else text


def _is_picture(page: Any, *, has_text: bool) -> bool:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    if not has_text:
        return any(each.type == FPDF_PAGEOBJ_IMAGE for each in page.get_objects())
    boxes = (each.get_bounds() for each in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)
