"""A bench rig: one gearmotor swings a weighted arm that carries an IMU."""
