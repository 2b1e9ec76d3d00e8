import pytest

from vggloc.evaluation.published import Setup, published_error

PCR_256, PCR_384 = Setup("pcr", True, 256, (256,)), Setup("pcr", True, 384, (384,))


@pytest.mark.parametrize(
    ("protocol", "setups", "error", "matches"),
    [
        ("gt-class", [Setup("scr", False, 256, (256,))], 0.364, True),
        ("gt-class", [Setup("scr", True, 256, (256,))], 0.364, False),
        ("gt-class", [Setup("pcr", False, 256, (256,))], 0.343, True),
        ("gt-class", [PCR_256], 0.331, True),
        ("gt-class", [PCR_256, PCR_384], 0.331, False),
        ("dense", [PCR_256], 0.295, True),
        ("dense", [PCR_384], 0.282, True),
        ("dense", [Setup("pcr", True, 384, (352, 384))], 0.275, True),
        ("dense", [PCR_256, PCR_384], 0.269, True),
        ("dense", [Setup("pcr", False, 288, (256, 320))], 0.295, False),
    ],
)
def test_the_row_follows_the_head_the_layers_and_the_scales(protocol, setups, error, matches):
    row = published_error(protocol, setups)
    assert (row.error, row.matches) == (error, matches)
    assert row.metric == {"gt-class": "localization_error", "dense": "top5_error"}[protocol]


def test_the_voting_head_is_not_in_the_paper():
    assert published_error("dense", [PCR_256, Setup("vote", False, 256, (256,))]) is None
