"""The ROS 2 bridge. It speaks DDS through Cyclone, so it needs no ROS install."""
