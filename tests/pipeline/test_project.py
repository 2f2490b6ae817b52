"""What is published must match the code: schemas and the wheel."""

import json
import os
import runpy
import subprocess
import sys

import jsonschema

from tests import harness
from tests.harness import ROOT, Site, sample


def test_generated_schemas_are_current():
    for path, text in runpy.run_path(ROOT / "scripts/publish_schemas.py")["documents"]().items():
        assert path.read_text() == text, "run scripts/publish_schemas.py"


def test_a_real_dead_letter_fits_its_schema(site, feed):
    feed.send(sample(value=None))
    site.wait()
    stored = site.broker(lambda js: js.get_last_msg("DEAD", f"arrivals.dead.{feed.feed}"))
    schema = json.loads((ROOT / "schemas/dead-letter.schema.json").read_text())
    assert not list(jsonschema.Draft202012Validator(schema).iter_errors(json.loads(stored.data)))


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from arrivals.services.cli.main import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "print({'nats', 'asyncpg', 'pydantic', 'faststream'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.endswith("set()\n")


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path, monkeypatch):
    def uv(*arguments, **environment):
        subprocess.run(["uv", *arguments, "-q"], cwd=ROOT, env=os.environ | environment, check=True)

    installed = tmp_path / "installed"
    uv("build", "--out-dir", tmp_path)
    uv(
        "sync",
        "--frozen",
        "--no-dev",
        "--no-install-project",
        UV_PROJECT_ENVIRONMENT=str(installed),
    )
    uv("pip", "install", "--python", installed, "--no-deps", *tmp_path.glob("*.whl"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(harness, "ARRIVALS", [installed / "bin/arrivals"])
    site = Site(tmp_path / "home")
    with site.up():
        feed = site.add_feed()
        feed.send(sample(value=61))
        assert site.spawn("wait").wait() == site.spawn("export", feed.feed).wait() == 0
    assert '"value":61.0' in site.output.read_text()
