"""Open-loop playback: a ramp from the measured pose to the first frame, then frame after frame.

Both are a blend between two rows of the pool. The pool's first row is kept for the starting pose.
"""

from torklet_firmware import trajectories
from torklet_firmware.corrections import Corrections
from torklet_protocol import codes
from torklet_protocol.viper import const, micropython, ptr32, uint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.memory import Joints, Memory

# The player's state: what is playing,
ACTIVITY = const(0)
SLOT = const(1)
_FIRST_ROW = const(2)
_WIDTH = const(3)
_CAPACITY_FRAMES = const(4)
_LAST_FRAME = const(5)
_FRAME_RATE_HZ = const(6)
_RAMP_TICKS = const(7)
# how far it has got,
_PASSES_LEFT = const(8)  # 0 repeats for ever
FRAME = const(9)
_PHASE = const(10)  # towards the next frame, of rate_hz; on the ramp, in ticks
# and this tick's blend: _FRACTION of the way from row to row, at _PACE * _PACE_HZ rows a second.
_ROW = const(11)
_NEXT_ROW = const(12)
_FRACTION = const(13)
_PACE = const(14)
_PACE_HZ = const(15)
CORRECTED = const(16)  # set by whoever writes a correction
# Last, copies from its slot.
_RECEIVED_FRAMES = const(17)
COLUMNS = const(18)

# What a tick of playback comes to.
GOING = const(0)
STARTED = const(1)
ENDED = const(2)
STARVED = const(3)

_ONE = const(1 << 15)  # _FRACTION and _PACE are Q15
_LONGEST_RAMP_TICKS = const(1 << 20)
_COLUMNS_PER_JOINT = const(3)  # as in trajectories
# As in torklet_protocol.codes: an activity, and the kinds of column.
_PLAYING = const(3)
_VELOCITY = const(1)
_FEEDFORWARD = const(2)
_POSITION_AND_SLOPE = const(3)


@micropython.viper
def _ease(state: ptr32, rate_hz: int):
    """Place the blend on the ramp 3u² - 2u³, which starts and ends at rest."""
    tick = state[_PHASE]
    ticks = state[_RAMP_TICKS]
    state[_PACE_HZ] = (3 * rate_hz >> 1) // ticks + 1
    peak_pace = (3 * rate_hz << 14) // ticks // state[_PACE_HZ]
    while ticks >= _ONE:
        tick >>= 1
        ticks >>= 1
    u = tick * _ONE // ticks
    square = u * u >> 15
    state[_FRACTION] = square * (3 * _ONE - 2 * u >> 1) >> 14
    state[_PACE] = (u - square) * peak_pace >> 13
    state[_ROW] = 0
    state[_NEXT_ROW] = state[_FIRST_ROW]


@micropython.viper
def _advance(state: ptr32, rate_hz: int, elapsed_ticks: int) -> int:
    """Place the blend between two frames. Ticks that were missed count too."""
    phase = state[_PHASE] + state[_FRAME_RATE_HZ] * elapsed_ticks
    frame = state[FRAME] + phase // rate_hz
    state[_PHASE] = phase % rate_hz
    state[_FRACTION] = state[_PHASE] * _ONE // rate_hz
    state[_PACE] = _ONE
    state[_PACE_HZ] = state[_FRAME_RATE_HZ]
    outcome = GOING
    while frame >= state[_LAST_FRAME]:  # which is the same instant as the next pass's first
        if state[_PASSES_LEFT] == 1:
            frame = state[_LAST_FRAME] - 1
            state[_FRACTION] = _ONE
            outcome = ENDED
        else:
            frame -= state[_LAST_FRAME]
            if state[_PASSES_LEFT]:
                state[_PASSES_LEFT] -= 1
    state[FRAME] = frame
    state[_ROW] = state[_FIRST_ROW] + frame % state[_CAPACITY_FRAMES] * state[_WIDTH]
    state[_NEXT_ROW] = state[_FIRST_ROW] + (frame + 1) % state[_CAPACITY_FRAMES] * state[_WIDTH]
    return outcome


@micropython.viper
def _blend(
    column: int,
    change: int,
    state: ptr32,
    pool: ptr32,
    position: ptr32,
    velocity: ptr32,
    effort: ptr32,
):
    """Turn the columns into demands. `column` and `change` come in as 0, to get the registers."""
    fraction = state[_FRACTION]
    pace = state[_PACE]
    pace_hz = state[_PACE_HZ]
    is_eased = pace < _ONE
    max_change = 0x3FFFFFFF // pace_hz
    columns = ptr32(uint(state) + 4 * COLUMNS)
    row = ptr32(uint(pool) + 4 * state[_ROW])
    next_row = ptr32(uint(pool) + 4 * state[_NEXT_ROW])
    column = state[_WIDTH]
    while column:
        column -= 1
        joint = columns[column] >> 2
        change = next_row[column] - row[column]
        value = (change >> 15) * fraction + (((change & 0x7FFF) * fraction + 0x4000) >> 15)
        value += row[column]
        if columns[column] & 3 == _POSITION_AND_SLOPE:
            position[joint] = value
            if is_eased:
                change = (change >> 15) * pace + ((change & 0x7FFF) * pace >> 15)
            if change > max_change:
                change = max_change
            elif change < -max_change:
                change = -max_change
            velocity[joint] = change * pace_hz >> 4
        elif columns[column] & 3 == _VELOCITY:
            velocity[joint] = value
        elif columns[column] & 3 == _FEEDFORWARD:
            effort[joint] = value
        else:
            position[joint] = value


@micropython.viper
def _plan_ramp(state: ptr32, pool: ptr32, position: ptr32, ramp_step: ptr32) -> int:
    """Note the starting pose, and return how many ticks the slowest joint needs."""
    longest = 0
    for column in range(state[_WIDTH]):
        joint = state[COLUMNS + column] >> 2
        kind = state[COLUMNS + column] & 3
        pool[column] = 0
        if kind != _VELOCITY and kind != _FEEDFORWARD:
            pool[column] = position[joint]
            distance = pool[state[_FIRST_ROW] + column] - position[joint]
            ticks = (distance if distance > 0 else -distance) // ramp_step[joint]
            if ticks > longest:
                longest = ticks if ticks < _LONGEST_RAMP_TICKS else _LONGEST_RAMP_TICKS
    return longest + (longest >> 1)  # the eased ramp peaks at 1.5 times its mean speed


class Player:
    def __init__(
        self, memory: "Memory", joints: "Joints", store: trajectories.Trajectories, rate_hz: int
    ) -> None:
        self.state = memory["playback"]
        self._joints = joints
        self._store = store
        self._columns = self.state[COLUMNS:]
        self._corrections = Corrections(memory, joints)
        ramp_step = memory["ramp_step"]  # the most that a ramp moves each joint in a tick
        self._start_parts = (self.state, store.slots, store.pool, joints.position, ramp_step)
        self._kernels = (_advance, _ease, _blend)
        self._parts = (
            self.state,
            rate_hz,
            store.pool,
            joints.demand_position,
            joints.demand_velocity,
            joints.demand_effort,
        )

    def slot_in_use(self) -> int:
        return self.state[SLOT] if self.state[ACTIVITY] else -1

    @micropython.viper
    def start(self, index: int, passes: int):
        view, slots, pool, position, ramp_step = self._start_parts
        state = ptr32(view)
        if state[ACTIVITY]:
            self.stop()
        slot = ptr32(slots[index])
        state[ACTIVITY] = int(codes.RAMPING)
        state[SLOT] = index
        state[_FIRST_ROW] = slot[int(trajectories.OFFSET_WORDS)]
        state[_WIDTH] = slot[int(trajectories.WIDTH)]
        state[_CAPACITY_FRAMES] = slot[int(trajectories.CAPACITY_FRAMES)]
        state[_LAST_FRAME] = slot[int(trajectories.FRAMES)] - 1
        state[_FRAME_RATE_HZ] = slot[int(trajectories.FRAME_RATE_HZ)]
        state[_RECEIVED_FRAMES] = slot[int(trajectories.RECEIVED_FRAMES)]
        first_column = int(trajectories.COLUMNS)
        for column in range(state[_WIDTH]):
            state[COLUMNS + column] = slot[first_column + column]
        state[_RAMP_TICKS] = int(_plan_ramp(view, pool, position, ramp_step))
        state[_PASSES_LEFT] = passes
        state[FRAME] = 0
        state[_PHASE] = -1

    def drop_corrections(self) -> None:
        if self.state[CORRECTED]:
            self.state[CORRECTED] = 0
            self._corrections.clear()

    def count_frames(self) -> None:
        """Note how many frames have arrived."""
        slot = self._store.slots[self.state[SLOT]]
        self.state[_RECEIVED_FRAMES] = slot[trajectories.RECEIVED_FRAMES]

    def stop(self) -> None:
        """End playback, and with it the velocities and feed-forward that it asked for."""
        state, joints = self.state, self._joints
        if state[ACTIVITY]:
            state[ACTIVITY] = codes.IDLE
            for column in range(state[_WIDTH]):
                joint = state[COLUMNS + column] >> 2
                joints.demand_velocity[joint] = 0
                if state[CORRECTED] or state[COLUMNS + column] & 3 == _FEEDFORWARD:
                    joints.demand_effort[joint] = 0

    @micropython.viper
    def update(self, elapsed_ticks: int) -> int:
        view, rate_hz, pool, position, velocity, effort = self._parts
        state = ptr32(view)
        if not state[ACTIVITY]:
            return GOING
        advance, ease, blend = self._kernels
        outcome = GOING
        if state[ACTIVITY] == _PLAYING:
            outcome = int(advance(view, rate_hz, elapsed_ticks))
        elif state[_PHASE] + elapsed_ticks < state[_RAMP_TICKS]:
            state[_PHASE] = state[_PHASE] + elapsed_ticks
            ease(view, rate_hz)
        else:
            state[ACTIVITY] = _PLAYING
            state[_PHASE] = 0
            advance(view, rate_hz, 0)
            outcome = STARTED
        if state[FRAME] + 1 >= state[_RECEIVED_FRAMES]:
            return STARVED
        if state[CORRECTED]:
            self._corrections.begin(self._columns, state[_WIDTH])
        blend(0, 0, view, pool, position, velocity, effort)
        if state[CORRECTED]:
            self._corrections.finish(self._columns, state[_WIDTH])
        if outcome == ENDED:
            self.stop()
        return outcome

    @micropython.viper
    def copy_rows(self, copies: ptr32):
        """The two rows of the last blend, each as its place, its width and its words.

        They take turns at coming first, so that a step to the next frame changes only one.
        """
        state = ptr32(self.state)
        pool = ptr32(self._store.pool)
        size = 2 + _COLUMNS_PER_JOINT * int(self._joints.number)
        for which in range(2):
            at = ((state[FRAME] + which) & 1) * size
            row = state[_ROW + which]
            copies[at] = row
            copies[at + 1] = state[_WIDTH]
            for column in range(state[_WIDTH]):
                copies[at + 2 + column] = pool[row + column]

    def rows_in_use(self) -> "tuple[int, ...]":
        return (self.state[_ROW], self.state[_NEXT_ROW]) if self.state[ACTIVITY] else ()
