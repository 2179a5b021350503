"""Serial arms from a Denavit-Hartenberg table: kinematics, dynamics, paths, MJCF and URDF."""

from torklet.kinematics.chain import Chain
from torklet.kinematics.inverse import damped_least_squares
from torklet.kinematics.link import Link
from torklet.kinematics.poses import as_pose, pose_error, straight_line

__all__ = ["Chain", "Link", "as_pose", "damped_least_squares", "pose_error", "straight_line"]
