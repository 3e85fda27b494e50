"""Operating characteristics as one HTML page, for a protocol's appendix."""

from doserule.records.characteristics import Characteristics
from doserule.render import simulation_view
from doserule.render.page import render_page


def appendix(found: Characteristics) -> str:
    # Every scenario's chart has the same scales, so that bars can be compared from page to page.
    most = max(max(scenario.patients) for scenario in found.scenarios)
    return render_page("appendix.html", found=found, views=simulation_view, most_patients=most)
