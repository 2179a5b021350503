"""The firmware's viper code, as mpy-cross compiles it, on an emulated Cortex-M7."""
