import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SNIPPETS = {
    page.name: code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (code := "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)))
}


@pytest.mark.parametrize("page", SNIPPETS)
def test_a_pages_snippets_print_what_their_comments_say(page, capsys):
    exec(SNIPPETS[page], {"__name__": "__main__"})
    promised = re.findall(r"^print\(.*\)  # (.*)$", SNIPPETS[page], re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == promised
