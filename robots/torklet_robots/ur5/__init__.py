"""A UR5 on torque drives, under five control laws."""
