import pytest

from gdspark.core.secrets import Secrets


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("https://ghp_TOKEN@host/x", "https://***@host/x"),
        ("ftp://me:open sesame@host/x", "ftp://***@host/x"),
        ("s3a://AKIA:/open/se same@bucket/x", "s3a://***@bucket/x"),
        ("https://host/x?auth=abc&code=def", "https://host/x?auth=***&code=***"),
        ("sc://host:443/;token=abc;user_id=me", "sc://host:443/;token=***;user_id=me"),
        ("abfss://box@account/x", "abfss://box@account/x"),
        ("s3a://bucket/me@example.org/R&D=1", "s3a://bucket/me@example.org/R&D=1"),
    ],
)
def test_credentials_are_known_by_their_place(uri, shown):
    assert Secrets().redacted(f"Cannot read {uri} now") == f"Cannot read {shown} now"


def learnt():
    secrets = Secrets()
    secrets.learn(
        ["s3a://AKIA:wJalr/K7MD ENG@bucket/north", "https://host/x?auth=tok3n"],
        [
            "pin = 'abc' AND region = 'north' AND day > '2024-03-01' AND `it's` < 1000000",
            """aes_decrypt(x, "0123456789abcdef") + hash(id, 8675309123) AS y -- 'note'""",
            r"k = 'it\'s secret' OR k = 'unclosed",
        ],
    )
    return secrets


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ('For input string: "wJalr"', 'For input string: "***"'),
        ("AKIA:wJalr/K7MD%20ENG@bucket", "***@bucket"),
        ("GET /x%3Fauth=tok3n", "GET /x%3Fauth=***"),
        ("Filter (k#1 = it's secret)", "Filter (k#1 = ***)"),
        ("aes_decrypt(x, 0x30313233343536373839616263646566)", "aes_decrypt(x, 0x***)"),
        ('...6789abcdef") + f(x, "012345...', '...***") + f(x, "***...'),
        (repr("""f("0123456789abcdef") = 'abc'"""), """'f("***") = '***''"""),
        ("hash(id, 8675309123) = unclosed", "hash(id, ***) = ***"),
    ],
)
def test_a_secret_is_hidden_wherever_it_is_quoted(said, shown):
    assert learnt().scrubbed(said) == shown


def test_what_is_no_secret_stays():
    text = "region = 'north' AND day > '2024-03-01' AND `it's` < 1000000 -- 'note' abc"
    assert learnt().scrubbed(text) == text
