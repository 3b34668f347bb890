"""The example of docs/reference/plug-ins.md, built and run by that page's commands."""
import re

from harness import BUILD, ROOT


def test_the_example_counts_straddling_accesses(census, build):
    guide = (ROOT / "docs/reference/plug-ins.md").read_text()
    source, commands = re.search(r"```c\n(.*?)```\s+```sh\n(.*?)```", guide, re.DOTALL).groups()
    (census.folder / "straddles.c").write_text(source)
    build("""char bytes[128] __attribute__((aligned(64)));
             void walk(void) { for (int i = 0; i < 96; i++) *(volatile long *)(bytes + i) = 0; }
             int main(void) { walk(); }""")
    shell = census.native("sh", "-ec", commands.replace("cc ", "cc -Wall -Wextra -Werror "), env={
        "PATH": f"{BUILD}/bin:{census.env['PATH']}", "PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")})
    assert "straddles" in shell.stdout
    row, = census.rows("finding", "--focus", "walk")
    assert (row["tool"], row["value"], row["line"]) == ("straddles", 3 * 7, 2)
