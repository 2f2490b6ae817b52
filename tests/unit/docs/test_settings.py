"""The ARRIVALS_ variables that the user docs name are read."""

import re

from tests.docs.pages import ROOT, USER_PAGES, spans, table
from tests.harness import Settings, Site, main
from tests.unit.docs.test_commands import family

SETTINGS = {f"ARRIVALS_{name.upper()}" for name in Settings.model_fields} | {"ARRIVALS_SECRETS"}


def test_each_variable_in_the_table_is_a_setting():
    listed = [name for row in table("docs/running.md", "Settings") for name in spans(row[0])]
    assert {"ARRIVALS" * name.startswith("_") + name for name in listed} - SETTINGS == set()


def test_each_other_variable_is_read_by_a_command_or_by_compose():
    def variables(path):
        return set(re.findall(r"ARRIVALS_[A-Z_]+", (ROOT / path).read_text()))

    known = SETTINGS | variables("compose.yaml")
    known |= {each.envvar for command in family(main) for each in command.params}
    assert set().union(*map(variables, USER_PAGES)) - known == set()


def test_settings_are_read_from_the_folder_in_arrivals_secrets(tmp_path):
    site = Site(tmp_path / "home", ARRIVALS_SECRETS=str(tmp_path))
    site.run("secrets", tmp_path)
    assert (
        site.run("sql", "--admin").stdout.strip()
        == (tmp_path / "arrivals_database_url").read_text()
    )
