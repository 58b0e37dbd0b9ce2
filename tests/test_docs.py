import re

import pytest

from tests.support import ROOT

SNIPPETS = {
    page.name: code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (code := "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)))
}


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), page
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    page
                )


@pytest.mark.parametrize("page", SNIPPETS)
def test_a_pages_snippets_print_what_their_comments_say(page, capsys):
    exec(SNIPPETS[page], {"__name__": "__main__"})
    promised = re.findall(r"^print\(.*\)  # (.*)$", SNIPPETS[page], re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == promised
