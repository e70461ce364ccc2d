from itertools import count

import pytest

from tenancy.model.problems import Refused
from tenancy.model.roster import read_roster

EXPECTED = {"acme": ("ann@x.example", "bob@x.example"), "müller": ("group:Müller Staff",)}


def read(tmp_path, content, key_type="string"):
    path = tmp_path / "tenants.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return {entry.key: entry.members for entry in read_roster(path, "org", key_type)}


@pytest.mark.parametrize(
    "content",
    [
        "key,members\nacme,ann@x.example;bob@x.example\nmüller,group:Müller Staff\n",
        "\ufeffkey,members\r\nacme,ann@x.example bob@x.example\r\nmüller,group:Müller Staff",
        'sep=;\nKey;Members\nacme;"Ann@X.example, bob@x.example"\nmüller;Group: Müller Staff\n',
        "Our tenants,,\n,,\nName,Tenant ID,E-mail\n"
        'A,acme,"ann@x.example\nbob@x.example"\n,,\nM,müller,group:Müller Staff\n',
        "members\torg\nann@x.example\tacme\nbob@x.example\tacme\ngroup:Müller Staff\tmüller\n",
        "key , members\nacme , ann@x.example | bob@x.example\n müller, group:Müller Staff \n\n",
        "key,members,status\racme,ann@x.example;bob@x.example,Active\rmüller,group:Müller Staff\r",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "Start the file with the header"),
        ("acme,ann@x.example\n", "Start the file with the header"),
        ("key,members\nmüller,a@x.example\n".encode("cp1252"), "Save it as 'CSV UTF-8'"),
        ("key,members\nacme,a@x.example\n".encode("utf-16"), "Save it as 'CSV UTF-8'"),
        ("key,members\nacme,a@x.example,b@x.example\n", "line 2 has more cells"),
        ('key,members\nacme,"a@x.example\nglobex,b@x.example\n', "unclosed quote"),
        ("key,members\nacme,a@x.example\nAcme,b@x.example\n", "tenants.csv:3: the key 'Acme' differs"),
        ("key,members\nacme,a@x.example\nacme ,b@x.example\n", "only in case, spaces"),
        ("key,members\nacme,a@x.example\n acme,b@x.example\n", "only in case, spaces"),
        ("key,members\ncaf\u00e9,a@x.example\ncafe\u0301,b@x.example\n", "Unicode form"),
        ("key,members\n,a@x.example\n", "cannot be a tenant key"),
        ("key,members\n1.23E+11,a@x.example\n", "a spreadsheet rounded"),
        ("key,members\nacme,ann\n", "'ann' is not an e-mail address"),
        ("key,members,staus\nacme,a@x.example,suspended\n", "looks like 'status'"),
        ("key,members,status\nacme,a@x.example,suspend\n", "Did you mean 'suspended'?"),
        ("key,members,status\nacme,a@x.example,\nacme,b@x.example,suspended\n", "suspended here and active"),
        ("key,members\nacme,a@x.example\nTotal: 1\n", "line 3 has fewer cells"),
        ("key,members\nacme,\nglobex,\n", "no tenant has a member"),
        ("key,tenant,members\n1,acme,a@x.example\n", "mean the same thing"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(tmp_path, content, expected):
    with pytest.raises(Refused) as refusal:
        read(tmp_path, content)
    assert expected in str(refusal.value)


@pytest.mark.parametrize("key", ["007", "7.0", "1,000", "2147483648", "seven"])
def test_an_integer_key_is_never_guessed(tmp_path, key):
    with pytest.raises(Refused, match="is not a INT"):
        read(tmp_path, f'key,members\n"{key}",a@x.example\n', "int")


def test_input_past_the_limits_is_refused(tmp_path):
    with pytest.raises(Refused, match="larger than 20 MB"):
        read(tmp_path, b"x" * 20_000_001)
    with pytest.raises(Refused, match="at most 100,000 rows"):
        read_roster(((key, ()) for key in count()), "org", "bigint")
