from dcluster.grid.progress import _Tally


def test_the_time_left_is_not_guessed_from_the_first_fit():
    tally = _Tally(200, 200.0)
    tally.add(1, 1.0, 0)
    assert tally.so_far() == "1/200"
    tally.add(19, 19.0, 0)
    assert tally.so_far().startswith("20/200, about ")
