"""The shapes that the 3D view is given."""

import shutil

import numpy as np
from pytest import approx

import torklet
from torklet.cockpit.scene import Scene


def triangles_of_last_shape(robot):
    shape = Scene(robot).shapes()[-1]
    return np.reshape(shape["vertices"], (-1, 3))[np.reshape(shape["faces"], (-1, 3))]


def normals(triangles):
    """Each as long as its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def test_cloth_lies_on_its_table_and_shows_from_both_sides():
    triangles = triangles_of_last_shape(torklet.load_robot("gripper", {"params.object": "cloth"}))
    upward_m2 = normals(triangles)[:, 2]
    assert triangles[..., 2] == approx(0.001)
    assert upward_m2.clip(min=0).sum() == approx(0.19 * 0.14)
    assert upward_m2.clip(max=0).sum() == approx(-0.19 * 0.14)


def test_a_soft_block_is_drawn_by_its_surface(tmp_path):
    folder = shutil.copytree(torklet.load_robot("pendulum").folder, tmp_path / "soft")
    block = """<flexcomp name="block" dim="3" count="3 3 3" spacing=".05 .05 .05" pos="1 0 1">
      <edge equality="true"/></flexcomp>"""
    model = folder / "model.xml"
    model.write_text(model.read_text().replace("</worldbody>", f"{block}</worldbody>"))
    triangles = triangles_of_last_shape(torklet.load_robot(folder))
    assert np.linalg.norm(normals(triangles), axis=1).sum() == approx(2 * 6 * 0.1**2)
    assert triangles.mean(axis=(0, 1)) == approx([1, 0, 1], abs=0.01)
