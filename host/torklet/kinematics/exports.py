"""A chain as MJCF and as URDF."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from torklet.errors import InputError, suggest
from torklet.kinematics.link import Link, inertia_matrix, zero_pose
from torklet.kinematics.poses import Array

if TYPE_CHECKING:
    from torklet.kinematics.chain import Chain

_MOMENTS = {"ixx": 0, "iyy": 4, "izz": 8, "ixy": 1, "ixz": 2, "iyz": 5}  # in MJCF's order
_UNLIMITED = 1e6  # URDF demands limits
_LEAST_MASS = 1e-12  # and moment; MuJoCo refuses a moving body with none
_SCENERY = """
<compiler angle="radian"/>
<option timestep="0.0005" integrator="implicitfast"/>
<visual><headlight ambient="0.4 0.4 0.4"/></visual>
<default>
  <default class="rod">
    <geom type="capsule" contype="0" conaffinity="0" mass="0" rgba="0.7 0.72 0.75 1"/>
    <default class="hub"><geom type="cylinder" rgba="0.3 0.55 0.8 1"/></default>
  </default>
</default>
"""


def mjcf(
    chain: "Chain",
    name: str,
    start: Array | None,
    inside: Mapping[str, str],
    world: str,
    sections: str,
    radius: float | None,
) -> str:
    if radius is None:
        radius = sum(abs(link.a) + abs(link.d) for link in chain.links) / 40
    root = Element("mujoco", model=name)
    root.extend(_parse(_SCENERY, "scenery"))
    worldbody = _add(root, "worldbody")
    body = _body(worldbody, "base", chain._base)
    bodies = {"base": body}
    for link in chain.links:
        body = bodies[link.name] = _link_body(body, link, radius)
    bodies["tool"] = _body(body, "tool", chain._tool)
    _add(bodies["tool"], "site", name="tool", size=radius / 4 or None)
    for key, text in inside.items():
        if key not in bodies:
            raise InputError(f"The chain has no body {key}. {suggest(key, bodies)}")
        bodies[key].extend(_parse(text, f"inside[{key!r}]"))
    worldbody.extend(_parse(world, "world"))
    root.extend(_parse(sections, "sections"))
    if start is not None:  # MuJoCo fills in the joints that come after the chain's
        _add(_add(root, "keyframe"), "key", name="start", qpos=start)
    return _text(root)


def urdf(chain: "Chain", name: str) -> str:
    """A URDF link's frame is on its joint, so each DH row goes into the next joint's origin."""
    root = Element("robot", name=name)
    _add(root, "link", name="base")
    parent, origin = "base", chain._base
    for link in chain.links:
        child, row = f"{link.name}_link", zero_pose(link)
        kind = "prismatic" if link.slide else "revolute" if link.range else "continuous"
        joint = _urdf_joint(root, link.name, kind, parent, child, origin)
        lower, upper = link.range or ((-_UNLIMITED, _UNLIMITED) if link.slide else (None, None))
        effort, velocity = link.max_effort or _UNLIMITED, link.max_speed or _UNLIMITED
        _add(joint, "axis", xyz=(0, 0, 1))
        _add(joint, "limit", lower=lower, upper=upper, effort=effort, velocity=velocity)
        _add(joint, "dynamics", damping=link.damping, friction=link.friction)
        inertial = _add(_add(root, "link", name=child), "inertial")
        moments = (row[:3, :3] @ inertia_matrix(link) @ row[:3, :3].T).ravel()
        _add(inertial, "origin", xyz=row[:3] @ (*link.com, 1))
        _add(inertial, "mass", value=link.mass)
        _add(inertial, "inertia", **{key: moments[at] for key, at in _MOMENTS.items()})
        parent, origin = child, row
    _urdf_joint(root, "tool_mount", "fixed", parent, "tool", origin @ chain._tool)
    _add(root, "link", name="tool")
    return _text(root)


def _body(parent: Element, name: str, pose: Array) -> Element:
    return _add(parent, "body", name=name, pos=pose[:3, 3], xyaxes=pose[:3, :2].T)


def _link_body(parent: Element, link: Link, radius: float) -> Element:
    row = zero_pose(link)
    body = _body(parent, link.name, row)
    _, _, axis, pivot = np.linalg.inv(row)[:3].T
    _add(
        body,
        "joint",
        name=link.name,
        type="slide" if link.slide else "hinge",
        pos=pivot,
        axis=axis,
        range=link.range,
        actuatorfrcrange=(-link.max_effort, link.max_effort) if link.max_effort else None,
        armature=link.rotor_inertia,
        damping=link.damping,
        frictionloss=link.friction,
    )
    moments = inertia_matrix(link).ravel()[list(_MOMENTS.values())]
    moments[:3] = moments[:3].clip(min=_LEAST_MASS)
    inertia = {"fullinertia": moments} if moments[3:].any() else {"diaginertia": moments[:3]}
    _add(body, "inertial", pos=link.com, mass=max(link.mass, _LEAST_MASS), **inertia)
    if radius:
        corner, hub = pivot + link.d * axis, 1.3 * radius
        for ends in ((pivot, corner), (corner, np.zeros(3))):
            if not np.allclose(*ends):
                _add(body, "geom", fromto=ends, size=radius).set("class", "rod")
        ends = (pivot - hub * axis, pivot + hub * axis)
        _add(body, "geom", fromto=ends, size=hub).set("class", "hub")
    return body


def _urdf_joint(
    root: Element, name: str, kind: str, parent: str, child: str, origin: Array
) -> Element:
    joint = _add(root, "joint", name=name, type=kind)
    _add(joint, "parent", link=parent)
    _add(joint, "child", link=child)
    _add(joint, "origin", xyz=origin[:3, 3], rpy=_roll_pitch_yaw(origin))
    return joint


def _roll_pitch_yaw(pose: Array) -> tuple[float, float, float]:
    """Roll is found after yaw is taken out, so the three agree even at a pitch of 90°."""
    yaw = np.arctan2(pose[1, 0], pose[0, 0])
    forward, left = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]]) @ pose[:2]
    return np.arctan2(-left[2], left[1]), np.arctan2(-pose[2, 0], forward[0]), yaw


def _add(parent: Element, tag: str, /, **values: Any) -> Element:
    """Numbers keep all their digits, and a value of None is left out."""
    element = ElementTree.SubElement(parent, tag)
    for key, value in values.items():
        if isinstance(value, str):
            element.set(key, value)
        elif value is not None:
            element.set(key, " ".join(repr(float(number) + 0.0) for number in np.ravel(value)))
    return element


def _parse(text: str, what: str) -> Element:
    try:
        return ElementTree.fromstring(f"<mujoco>{text}</mujoco>")
    except ElementTree.ParseError as error:
        raise InputError(f"The MJCF given as {what} is not XML: {error}.") from None


def _text(root: Element) -> str:
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"
