"""Small made-up files under the names that the manual's commands use."""

import meshio
import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from geometries import icosphere


def write_example_files():
    """Write them into the current folder."""
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform([0, 45], [4, 49], (60, 2)).T

    def wave(phase=0.0):
        return 5 + np.sin(lon + phase) * np.cos(lat) + rng.normal(0, 0.03, len(lon))

    places = pd.DataFrame({"lon": lon, "lat": lat})
    places[:5].to_csv("sites.csv", index=False)
    places.assign(temp_c=wave(), height=rng.uniform(0, 900, 60)).to_csv("stations.csv", index=False)
    places.assign(rainfall=wave()).to_csv("train.csv", index=False)
    places.assign(rainfall=wave())[:9].to_csv("test.csv", index=False)
    places.assign(cd=wave(), ni=wave(), zn=wave(1), zinc=np.exp(wave())).to_csv("soil.csv", index=False)
    places.assign(u=wave(), v=wave(2)).to_csv("winds.csv", index=False)
    places.assign(co2=wave()).to_parquet("parts.parquet")
    days = [places[:20].assign(date=f"2011-07-0{day}", temp_c=wave(day / 5)[:20]) for day in (3, 4, 5, 6)]
    pd.concat(days).to_csv("daily.csv", index=False)

    lines = {"lat": np.arange(45.0, 49), "lon": np.arange(5.0)}
    xr.Dataset({"model": (("lat", "lon"), np.zeros((4, 5)))}, lines).to_netcdf("model.nc")
    corner = rasterio.Affine(1, 0, 0, 0, -1, 49)
    with rasterio.open("elevation.tif", "w", "GTiff", 4, 4, 1, "EPSG:4326", corner, "float64") as raster:
        raster.write(rng.uniform(0, 900, (1, 4, 4)))

    vertices, faces = icosphere(2)
    meshio.write_points_cells("cortex.obj", vertices, [("triangle", faces)])
    thickness = 2 + vertices[::3, 0] + rng.normal(0, 0.03, len(vertices[::3]))
    pd.DataFrame({"vertex": range(0, len(vertices), 3), "mm": thickness}).to_csv("thickness.csv", index=False)
    nodes = np.arange(60)
    pd.DataFrame({"source": nodes[:-1], "target": nodes[1:]}).to_csv("edges.csv", index=False)
    places.assign(node=nodes).to_csv("nodes.csv", index=False)
    speeds = 50 + 9 * np.sin(nodes / 6) + rng.normal(0, 0.5, 60)
    pd.DataFrame({"node": nodes, "mph": speeds})[::2].to_csv("speeds.csv", index=False)
