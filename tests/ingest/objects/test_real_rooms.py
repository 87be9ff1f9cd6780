"""A floor under the accuracy on real scans, with the default models. The measured figures are in docs/figures.md."""

import pytest

from harness.scans import rooms_in, tally

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "mapped", "closely"), [("office", 0.8, 0.55), ("bathroom", 0.65, 0.35)])
def test_most_true_things_are_mapped_and_sure_names_are_right(data, models, name, mapped, closely):
    (room,) = rooms_in(data / "scans", [name])
    counts = tally(room, list(room.mapped(models).site.state.objects.values()))
    shares = {key: right / count for key, (right, count) in counts.items()}
    assert shares["mapped at 0.25"] >= mapped
    assert shares["at 0.5"] >= closely
    assert shares["objects per true"] <= 2.7
    assert shares["sure and right"] >= 0.85
