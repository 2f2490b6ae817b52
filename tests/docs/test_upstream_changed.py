import re

from tests.docs.reader import follows


def timeless(text):
    return re.sub(r"\d\d:\d\d", "", text)


@follows("docs/upstream-changed.md")
def test_the_repair_prints_what_the_page_shows(site, reader):
    printed = ""
    while reader.steps:
        if getattr(reader.steps[0], "language", None) == "text":
            assert timeless(reader.take()) in timeless(printed)
            printed = ""
        else:
            printed += reader.run()
    rows = site.run("export", "demo.scale").stdout
    assert re.findall(r'"value":([\d.]+)', rows) == ["70.4", "70.1"]
