"""A cardboard robot that hops by swinging its tail, after Pranay Palem and Puneet Sai Naru."""
