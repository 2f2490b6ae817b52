from tests.docs.pages import blocks


def test_the_example_migration_applies(site):
    [migration] = blocks("CONTRIBUTING.md", "sql")
    # The block raises, so the shared database is left as it was.
    site.sql(
        f"DO $$ BEGIN {migration} PERFORM remark FROM feed; RAISE SQLSTATE 'ZZ000';"
        " EXCEPTION WHEN SQLSTATE 'ZZ000' THEN END $$"
    )
    assert (
        site.sql(
            "SELECT FROM information_schema.columns WHERE column_name = 'remark' AND table_name = 'feed'"
        )
        == []
    )
