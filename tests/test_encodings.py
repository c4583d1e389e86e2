"""Class names in the code pages of Windows, in files that do not say which they use."""

import pytest
import shapely

from landscapes import CRS, centres, quiet_study, write_vector
from slipmap import check, load_study

NAMES = {
    "cp1250": ["łupek", "piaskowiec", "żwir"],
    "cp1251": ["сланец", "песчаник", "гранит"],
    "cp1252": ["Grès", "Marne altérée", "éboulis"],
    "cp1253": ["φλύσχης", "ασβεστόλιθος", "μάργα"],
    "cp1254": ["kumtaşı", "kireçtaşı", "alüvyon"],
    "cp1255": ["גיר", "חוואר", "בזלת"],
    "cp1256": ["حجر رملي", "طين", "جرانيت"],
    "cp1257": ["smėlis", "žvyras", "durpės"],
    "cp874": ["หินทราย", "หินปูน", "ดินเหนียว"],
    "cp932": ["砂岩", "泥岩", "花崗岩"],
    "gbk": ["砂岩", "页岩", "花岗岩"],
    "cp949": ["화강암", "편마암", "사암"],
    "cp950": ["砂岩", "頁岩", "沖積層"],
}


def classes_and_notes(study):
    found = check(study)
    assert found.problems == []
    return set(found.found["factors"][-1]["classes"]), [one for one in found.diagnostics if one.code == "encoding"]


def table(path, names, encoding, numbers_only=0):
    rows = [
        f"{at * 37.5},{at * 7 % 40},{names[at % 3] if at >= numbers_only else ''}"
        for at in range(2 * numbers_only + 30)
    ]
    path.write_bytes("\n".join(["rain,slope_deg,rock", *rows]).encode(encoding))
    return path


def assert_asked_and_answered(study, names, encoding):
    """The answer goes to the study's table, or else to its factor."""
    (error,) = (each for each in check(study).diagnostics if each.severity == "error")
    assert (error.code, error.setting) == ("ambiguous-input", "encoding")
    answer = {"table": {"encoding": encoding}} if study.table else {"factors": {"rock": {"encoding": encoding}}}
    assert classes_and_notes(study.with_changes(**answer)) == (set(names), [])


@pytest.mark.parametrize("encoding", [encoding for encoding in NAMES if encoding != "cp932"])
def test_a_table_is_read_and_its_encoding_named(tmp_path, encoding):
    classes, (note,) = classes_and_notes(quiet_study(table=table(tmp_path / "a.csv", NAMES[encoding], encoding)))
    assert classes == set(NAMES[encoding]) and note.setting == "encoding" and "a.csv is not UTF-8" in note.message
    for given in (
        table(tmp_path / "b.csv", NAMES[encoding], "utf-8"),
        {"path": tmp_path / "a.csv", "encoding": encoding},
    ):
        assert classes_and_notes(quiet_study(table=given)) == (classes, [])


@pytest.mark.parametrize(
    ("names", "encoding", "numeric_row_count"),
    [
        (["ГЛИНА", "ПЕСОК", "СЛАНЕЦ"], "cp1251", 0),
        (["forêt", "prairie", "marne"], "cp1252", 0),
        (NAMES["cp932"], "cp932", 0),
        (NAMES["cp1250"], "cp1250", 30_000),
    ],
)
def test_table_with_too_little_text_is_asked_about(tmp_path, names, encoding, numeric_row_count):
    study = quiet_study(table=table(tmp_path / "a.csv", names, encoding, numeric_row_count))
    assert_asked_and_answered(study, names, encoding)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig", "utf-8"])
def test_names_that_first_come_after_many_numbers(tmp_path, encoding):
    path = table(tmp_path / "a.csv", NAMES["cp1250"], encoding, 30_000)
    assert classes_and_notes(quiet_study(table=path))[0] == set(NAMES["cp1250"])


@pytest.mark.parametrize("encoding", NAMES)
def test_a_shapefile_without_its_cpg(land, tmp_path, encoding):
    boxes = [shapely.box(*centres(131, left), *centres(-1, left + 51)) for left in (-1, 50, 101)]
    path = write_vector(tmp_path / "a.shp", boxes, CRS, {"encoding": encoding}, name=NAMES[encoding])
    path.with_suffix(".cpg").unlink()
    study = land.study(factors={"rock": f"{path}#name"})
    if encoding in ("cp1250", "cp932", "gbk", "cp950"):
        return assert_asked_and_answered(study, NAMES[encoding], encoding)
    classes, notes = classes_and_notes(study)
    assert classes == set(NAMES[encoding]) and len(notes) == 1


def test_a_wrong_encoding_and_a_study_file(land, tmp_path):
    path = table(tmp_path / "a.csv", NAMES["cp1250"], "cp1250")
    for encoding in ("utf-8", "polish"):
        (error,) = check(quiet_study(table={"path": path, "encoding": encoding})).diagnostics
        assert error.setting == "encoding"
    (tmp_path / "study.toml").write_bytes(f"title = 'Osuwiska: łupek i żwir'\ndem = '{land.dem}'".encode("cp1250"))
    study = load_study(tmp_path / "study.toml").with_changes(seed=1)
    assert study.title == "Osuwiska: łupek i żwir" and "study.toml is not UTF-8" in check(study).warnings[0]
