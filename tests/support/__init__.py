"""Tools that the tests of several areas share."""
