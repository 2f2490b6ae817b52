"""An Apple export among other files."""

import pytest

from arrivals.shared.imports.files import files_in
from tests import exports
from tests.exports import content, iso
from tests.unit.parsing import read
from tests.unit.shared.formats.files.test_vendor_formats import zipped

EXPORT = {
    "export.xml": f'<HealthData><Workout startDate="{iso(-60)}"><FileReference path="/workout-routes/r.gpx"/></Workout></HealthData>'.encode(),
    "workout-routes/r.gpx": content(exports.gpx(1)),
    "export_cda.xml": b"<ClinicalDocument/>",
    "electrocardiograms/ecg.csv": b"Date,Pulse\nyesterday,60\n",
    "clinical-records/a.json": b'{"date": "soon", "weight": 1}',
}
OTHERS = {
    "a.csv": content(exports.csv(2)),
    "more/b.zip": zipped({"r.gpx": content(exports.gpx(2))}),
}


@pytest.mark.parametrize("files", [EXPORT | OTHERS, {"e.zip": zipped(EXPORT)} | OTHERS])
def test_a_zip_gives_its_other_files_and_each_route_once(files):
    part = read(zipped(files), "import")
    assert (len(part.observations), part.rejected, part.ignored) == (4 + 2 + 7, [], [])


def test_a_folder_gives_its_other_files(tmp_path):
    for name, data in (EXPORT | OTHERS).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert [each.name for each in files_in(tmp_path)] == ["a.csv", "export.xml", "b.zip"]
