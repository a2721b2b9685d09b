"""One walk through every view in real Firefox, with its own pointer and keyboard."""

from tests.firefox import firefox
from tests.show.support import TRACES, shown


def test_every_view_works_in_firefox(tmp_path):
    shown(TRACES / "ranks", "--html", file := tmp_path / "page.html")
    with firefox() as tab:
        tab.open(file)
        assert tab.text("#routines tbody td:nth-child(2)") == "1.854 ms"
        tab.press("#filter", *"dtoh")
        tab.click("#routines tbody tr")
        assert tab.text("#detail h2") == "Memcpy DtoH (Device -> Pinned)"

        tab.click("#tab-1")
        tab.point("#heat canvas", across=0.9)
        assert tab.text(".readout").startswith("Memcpy HtoD (Pinned -> Device) on rank 2: ")
        assert tab.evaluate("document.querySelector('#heat canvas').getContext('2d').getImageData(5, 5, 1, 1).data[3]")

        tab.click("#tab-2")
        tab.press("#flame button", "ArrowDown")
        assert tab.text(".readout").startswith("idle: 56.75 ms")

        tab.click("#tab-3")
        tab.press("#timeline", "ArrowRight", "Enter")
        chosen = tab.text(".readout")
        assert chosen.startswith("Memcpy HtoD (Pinned -> Device): ")
        tab.click("#theme")
        theme = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        tab.reload()
        assert (tab.text(".readout"), tab.evaluate("getComputedStyle(document.body).backgroundColor")) == (
            chosen,
            theme,
        )
        # Firefox has its own Intl. The exact value of this float is a little above the half.
        assert tab.evaluate("[duration(6212.5), count(2500.5), percent(0.0625)]") == ["6.213 ms", "2,500", "6.2%"]
        assert tab.troubles == []
