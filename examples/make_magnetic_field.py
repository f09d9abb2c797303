"""Write magnetic_field.csv: the strength of the Earth's main magnetic field at scattered sites."""

from datetime import datetime
from pathlib import Path

import numpy as np
import ppigrf

SITES = 500
DATE = datetime(2025, 1, 1)
NOISE_NT = 150.0


def main() -> None:
    rng = np.random.default_rng(0)
    lon = rng.uniform(-180, 180, SITES).round(2)
    # The sites are denser in the north, as observatories are, so the error bars have something to show.
    lat = np.degrees(np.arcsin(2 * rng.beta(1.5, 1.0, SITES) - 1)).round(2)
    intensity = np.linalg.norm(ppigrf.igrf(lon, lat, 0.0, DATE), axis=0)[0]
    np.savetxt(
        Path(__file__).with_name("magnetic_field.csv"),
        np.column_stack([lon, lat, intensity + rng.normal(0, NOISE_NT, SITES)]),
        fmt=("%.2f", "%.2f", "%.0f"),
        delimiter=",",
        header="lon,lat,intensity_nt",
        comments="",
    )


if __name__ == "__main__":
    main()
