"""The firmware and the protocol, on a board that is only memory."""
