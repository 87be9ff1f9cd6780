import numpy as np
import pytest

from scenekb.planner.inspection.hues import color_fit

NAVY, SKY, BRICK, SOOT, PAPER = (25, 35, 90), (110, 165, 225), (150, 45, 40), (30, 32, 38), (205, 200, 190)


@pytest.mark.parametrize(
    ("phrase", "fitting"),
    [
        ("blue folder", {NAVY, SKY}),
        ("light blue folder", {SKY}),
        ("dark blue folder with a red clip", {NAVY}),
        ("red crate", {BRICK}),
        ("white towel", {PAPER}),
        ("lid of the green bin", {NAVY, SKY, BRICK, SOOT, PAPER}),
        ("orange", {NAVY, SKY, BRICK, SOOT, PAPER}),
    ],
)
def test_pixels_rule_out_the_colours_that_they_lack(phrase, fitting):
    assert {rgb for rgb in (NAVY, SKY, BRICK, SOOT, PAPER) if color_fit(phrase, np.array([rgb])) != 0} == fitting


def test_a_good_part_of_a_thing_is_enough():
    assert color_fit("red book", np.array([BRICK, PAPER, PAPER])) == 1 > color_fit("red book", [BRICK, *[PAPER] * 9])
