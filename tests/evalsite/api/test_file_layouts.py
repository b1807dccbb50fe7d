from django.core.files.uploadedfile import SimpleUploadedFile

from tests.evalsite.test_file_options import NESTED, OPTIONS, TABLE


def test_the_api_takes_the_options(api):
    assert api.upload("preview", SimpleUploadedFile("a.csv", TABLE), status=422)["field"] == "encoding"
    seen = api.upload("preview", SimpleUploadedFile("a.csv", TABLE), output="small=guess", **OPTIONS)
    assert (seen["rows"][1]["question"], seen["mapping"]["output"]) == ("Thé?", ["guess"])
    made = api.upload("datasets/a/upload", SimpleUploadedFile("a.csv", TABLE), status=201, output="guess", **OPTIONS)
    assert (made["current"]["cases"], made["programs"]) == (2, ["guess"])
    added = api.upload(
        "datasets/a/outputs",
        SimpleUploadedFile("b.csv", b"1,s\xed\n"),
        status=201,
        **OPTIONS | {"columns": "id,output"},
    )
    assert added["matched"] == 1
    rows = api.upload("preview", SimpleUploadedFile("a.json", NESTED))["suggested_rows"]
    made = api.upload("datasets/b/upload", SimpleUploadedFile("a.json", NESTED), status=201, rows=rows)
    assert (rows, made["current"]["cases"]) == ("data.qas", 2)
