"""A robot that climbs a carpeted wall by jumping, after Xu and Hawkes."""
