"""The steps for the gyro, the accelerometer and the compass."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from torklet.bundle.attitude import GRAVITY_M_S2
from torklet.calibration import fitting
from torklet.calibration.bench import Bench
from torklet.calibration.dialogue import ATTEMPTS, Refused
from torklet.calibration.fitting import Ellipsoid, Floats, stretch_means, wander
from torklet.devices.imu import Imu

_GYRO_S = 3.0
_LARGEST_BIAS_RAD_S = math.radians(25)  # an MPU-6050's may be 20 °/s

_POSE_S = 1.0
_FEWEST_POSES = 7  # one more than the unknowns, or the residual would be zero whatever happened
_MOST_POSES = 24
_SAME_POSE_COS = math.cos(math.radians(15))
_FACING_COS = math.cos(math.radians(45))
_LARGEST_ERROR_GAIN = 1.5
_LARGEST_FORCE_RESIDUAL_M_S2 = 0.08
_FACES = {
    f"{'+' if sign > 0 else '-'}{axis}": sign * vector
    for axis, vector in zip("xyz", np.eye(3), strict=True)
    for sign in (1, -1)
}

_TURNING_S = 2.0  # between reports
_PATIENCE_S = 16.0  # without a new direction
_ENOUGH_COVERAGE, _LEAST_COVERAGE = 0.95, 0.8
_FIELD_UT = (12.0, 130.0)  # half the Earth's weakest, and twice its strongest
_LARGEST_FIELD_RESIDUAL = 0.06  # of the field


@dataclass(frozen=True)
class _Readings:
    """As the chip gave them: with the board's mounting and calibration undone."""

    rates: Floats
    forces: Floats
    fields: Floats  # without columns if there is no compass


def calibrate_gyro(bench: Bench) -> None:
    for _ in range(ATTEMPTS):
        bench.user.proceed(f"Put the robot down, and leave it still for {_GYRO_S:g} s.")
        seen = _read(bench, _GYRO_S)
        bias = seen.rates.mean(axis=0)
        # A steady turn about the vertical looks like a bias to all but the compass.
        if (
            wander(seen.rates) < 0.005
            and seen.rates.std(axis=0).max() < 0.03
            and wander(seen.forces) < 0.1
            and wander(seen.fields) < 2.0
            and abs(bias).max() < _LARGEST_BIAS_RAD_S
        ):
            old = abs(bias - _imu(bench).calibration.gyro_bias).max()
            residual = stretch_means(seen.rates).std(axis=0).max()
            bench.user.say(f"Residual {residual:.5f} rad/s; it was {old:.5f}.")
            bench.save({"imu.calibration.gyro_bias": bias})
            return
        bench.user.say("The robot moved.")
    raise Refused("The robot never kept still. Stand it on something firm, away from motors.")


def calibrate_accelerometer(bench: Bench) -> None:
    forces = _collect_poses(bench)
    found, old = fitting.fit_gravity(forces), _imu(bench).calibration
    residual = found.residual(forces)
    if residual > _LARGEST_FORCE_RESIDUAL_M_S2:
        raise Refused(
            f"The poses disagree by {residual:.2f} m/s². Rest the robot on something in each."
        )
    before = Ellipsoid(np.array(old.accel_offset), np.diag(old.accel_scale), GRAVITY_M_S2)
    bench.user.say(f"Residual {residual:.4f} m/s²; it was {before.residual(forces):.4f}.")
    bench.save(
        {
            "imu.calibration.accel_offset": found.offset,
            "imu.calibration.accel_scale": found.matrix.diagonal(),
        }
    )


def calibrate_compass(bench: Bench) -> None:
    bench.user.proceed("Away from steel and magnets, get ready to turn the robot every way.")
    fields = _collect_fields(bench)
    found, old = fitting.fit_iron(fields), _imu(bench).calibration
    residual = found.residual(fields)
    if residual > _LARGEST_FIELD_RESIDUAL * found.radius:
        raise Refused(
            f"The field varied by {residual:.1f} of {found.radius:.1f} µT. Move away from steel,"
            " magnets and currents, and keep the robot's joints from swinging."
        )
    before = np.linalg.norm((fields - old.mag_offset) @ np.transpose(old.mag_matrix), axis=1).std()
    bench.user.say(f"Residual {residual:.2f} µT of {found.radius:.1f}; it was {before:.2f}.")
    bench.save(
        {"imu.calibration.mag_offset": found.offset, "imu.calibration.mag_matrix": found.matrix}
    )


def _collect_poses(bench: Bench) -> Floats:
    forces, failures = np.empty((0, 3)), 0
    request = "Rest the robot in any pose."
    while failures < ATTEMPTS and len(forces) < _MOST_POSES:
        bench.user.proceed(f"Pose {len(forces) + 1}. {request}")
        seen = _read(bench, _POSE_S)
        force = seen.forces.mean(axis=0)
        failures += 1
        if wander(seen.forces) > 0.15 or wander(seen.rates) > 0.05:
            bench.user.say("The robot moved.")
        elif any(fitting.directions(forces) @ fitting.directions(force) > _SAME_POSE_COS):
            bench.user.say("That pose has been measured already.")
        else:
            forces, failures = np.vstack([forces, force]), 0
            if len(forces) >= _FEWEST_POSES and fitting.error_gain(forces) <= _LARGEST_ERROR_GAIN:
                return forces
            request = _next_pose(forces @ _rotation(_imu(bench).mounting).T)
    raise Refused(
        f"The poses ({len(forces)}) do not tell offset from scale. That takes {_FEWEST_POSES} or"
        " more still ones, on all sides. Skip this step if the robot cannot be turned over."
    )


def _next_pose(body_forces: Floats) -> str:
    up = fitting.directions(body_forces)
    missing = [name for name, face in _FACES.items() if (up @ face).max() < _FACING_COS]
    if not missing:
        return "Rest it at a new slant."
    return f"Rest it with another of its axes up. Missing: {', '.join(missing)}."


def _collect_fields(bench: Bench) -> Floats:
    fields, covered, best, stalled_s = np.empty((0, 3)), 0.0, 0.0, 0.0
    bench.user.say("Turn it slowly: every side up, and a full turn on each.")
    while covered < _ENOUGH_COVERAGE and stalled_s < _PATIENCE_S:
        fields = np.vstack([fields, _read(bench, _TURNING_S).fields])
        if not fields.any():
            raise bench.refusal("The compass gives no readings.")
        sphere = fitting.fit_sphere(fields)
        # The noise of a robot at rest also fills a sphere, but a small one.
        is_field = _FIELD_UT[0] < sphere.radius < _FIELD_UT[1]
        covered = fitting.coverage(sphere.corrected(fields)) if is_field else 0.0
        stalled_s = 0.0 if covered > best else stalled_s + _TURNING_S
        best = max(best, covered)
        bench.user.say(f"  {covered:.0%} of directions covered")
    if covered < _LEAST_COVERAGE:
        raise Refused(
            f"The compass saw {covered:.0%} of all directions, and the fit needs"
            f" {_LEAST_COVERAGE:.0%}. Turn the robot onto every side, or skip this step."
        )
    return fields


def _read(bench: Bench, duration_s: float) -> _Readings:
    imu = _imu(bench)
    channels = [f"imu.{kind}{axis}" for kind in ("gam" if imu.compass else "ga") for axis in "xyz"]
    body = bench.sample(channels, duration_s)
    if not body[:, 3:6].any() or (bench.fault and not np.ptp(body[:, :6], axis=0).any()):
        raise bench.refusal("The IMU gives no readings.")
    to_body, applied = _rotation(imu.mounting), imu.calibration
    fields = body[:, 6:]
    if imu.compass and fields.any():
        weights = _rotation(imu.compass.own_mounting() or imu.mounting) @ applied.mag_matrix
        fields = np.linalg.solve(weights, fields.T).T + applied.mag_offset
    return _Readings(
        rates=body[:, :3] @ to_body + applied.gyro_bias,
        forces=body[:, 3:6] @ to_body / applied.accel_scale + applied.accel_offset,
        fields=fields,
    )


def _imu(bench: Bench) -> Imu:
    assert bench.on_board.imu
    return bench.on_board.imu


def _rotation(mounting: list[float]) -> Floats:
    return np.asarray(Rotation.from_euler("xyz", mounting).as_matrix())
