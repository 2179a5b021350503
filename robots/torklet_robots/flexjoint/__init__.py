"""An industrial robot's axis as four masses and three springs. Only the motor is sensed."""
