"""Renders a table with Jinja, which escapes its cells in MarkupSafe's C extension."""
import zlib

import jinja2  # type: ignore

PAGE = """{% for row in rows %}<tr class="{{ loop.cycle('odd', 'even') }}">
{% for cell in row %}<td title="{{ cell|upper|truncate(12) }}">{{ cell }}</td>{% endfor %}</tr>{% endfor %}"""


def main() -> None:
    rows = [[f"<b>{i} & {j}</b> of the table" for j in range(20)] for i in range(100)]
    total = 0
    for _ in range(40):
        template = jinja2.Environment(autoescape=True).from_string(PAGE)
        total = zlib.crc32(template.render(rows=rows).encode(), total)
    print(total)


main()
