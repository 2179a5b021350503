"""The robot folder's controller.py: what it declares, and running it on the host."""
