import pytest

from tests.docs.stand_ins import LeadsOutside, localised

STAND_INS = {"https://hc-ping.com": "http://127.0.0.1:1", "/mnt": "here", "/mnt/usb": "there"}


def test_the_longest_stand_in_is_put_in():
    text = "ping https://hc-ping.com/UUID /mnt/a /mnt/usb/b rides/"
    assert localised(text, STAND_INS) == "ping http://127.0.0.1:1/UUID here/a there/b rides/"


@pytest.mark.parametrize(
    "left",
    ["ntfys://ntfy.sh/topic", "hc-ping.com/UUID", "http://127.0.0.1:8470", "10.8.0.1", "n1:6222",
     "arrivals.example", "ARRIVALS_HOME=/srv/new", "'/srv/*.csv'", "~/backups", "$HOME", "../up"],
)  # fmt: skip
def test_an_address_or_path_without_a_stand_in_is_refused(left):
    with pytest.raises(LeadsOutside):
        localised(f"ping https://hc-ping.com/UUID {left}", STAND_INS)
