"""effort = kp·error + kd·velocity error + kv·target velocity + ki·∫error + feed-forward"""

from torklet_protocol.viper import const, micropython, ptr32, uint

# A term is its input times GAIN * 2**(SHIFT - 15). The host picks SHIFT from the largest gain that
# the robot declares, so that GAIN can change live within 15 bits.
GAIN = const(0)
SHIFT = const(1)
_VALUE = const(2)  # this tick's input, and then its result
_TERM = const(3)
MAX_GAIN = const(0x7FFF)
MAX_SHIFT = const(20)
_INPUT_BITS = const(29)  # after the shift; three such terms and the rest still fit 32 bits
_MAX_INPUT = const(1 << _INPUT_BITS)

# One record a joint.
KP = const(0)
KD = const(KP + _TERM)
KV = const(KD + _TERM)
KI = const(KV + _TERM)  # per tick, in the integral's format
MAX_EFFORT = const(KI + _TERM)
OVERSPEED = const(MAX_EFFORT + 1)
_INTEGRAL = const(OVERSPEED + 1)
RECORD = const(_INTEGRAL + 1)
_RECORD_BYTES = const(4 * RECORD)

FULL_EFFORT = const(1 << 20)
INTEGRAL_BITS = const(8)  # finer than effort, so that small errors add up

_HALF_SPAN = const(1 << 29)
_SPAN_MASK = const(0x3FFFFFFF)


@micropython.viper
def update(
    record: ptr32,
    joint: int,
    power: ptr32,
    position: ptr32,
    velocity: ptr32,
    target: ptr32,
    target_velocity: ptr32,
    feedforward: ptr32,
    effort: ptr32,
):
    records = uint(record)
    while joint:
        joint -= 1
        record = ptr32(records + joint * _RECORD_BYTES)
        if power[joint] <= 0:
            effort[joint] = 0
            record[_INTEGRAL] = 0
            continue

        error = ((target[joint] + _HALF_SPAN - position[joint]) & _SPAN_MASK) - _HALF_SPAN
        record[KP + _VALUE] = record[KI + _VALUE] = error
        speed = velocity[joint]
        record[KV + _VALUE] = target_velocity[joint]
        record[KD + _VALUE] = record[KV + _VALUE] - speed

        first_term = record
        terms_left = 4
        while terms_left:  # `record` itself steps through them, since it has a register
            gain = record[GAIN]
            if gain:
                value = record[_VALUE]
                shift = record[SHIFT]
                if ((value >> _INPUT_BITS - shift) + 1) >> 1:  # one test for both signs
                    while value > _MAX_INPUT >> shift or value < -_MAX_INPUT >> shift:
                        if gain > MAX_GAIN >> 1:
                            value = (_MAX_INPUT if value > 0 else -_MAX_INPUT) >> shift
                        else:  # a small gain takes over the shift, or it would saturate too soon
                            gain <<= 1
                            shift -= 1
                value <<= shift
                record[_VALUE] = (value >> 15) * gain + (((value & 0x7FFF) * gain + 0x4000) >> 15)
            else:
                record[_VALUE] = 0
            record = ptr32(uint(record) + 4 * _TERM)
            terms_left -= 1
        record = first_term
        total = (record[_INTEGRAL] >> INTEGRAL_BITS) + feedforward[joint]
        total += record[KP + _VALUE] + record[KD + _VALUE] + record[KV + _VALUE]
        growth = record[KI + _VALUE]

        # Past the speed limit, a joint may only be slowed down. And against windup, the integral
        # does not grow in a direction that is already saturated.
        if total >= 0:
            most = 0 if speed > record[OVERSPEED] else record[MAX_EFFORT]
            if total >= most:
                total = most
                if growth > 0:
                    growth = 0
        if total <= 0:
            least = 0 if speed < -record[OVERSPEED] else -record[MAX_EFFORT]
            if total <= least:
                total = least
                if growth < 0:
                    growth = 0
        effort[joint] = total

        integral = 0
        if record[KI + GAIN]:
            integral = record[_INTEGRAL] + growth
            if (integral ^ integral >> 31) >> INTEGRAL_BITS >= record[MAX_EFFORT]:  # either sign
                limit = record[MAX_EFFORT] << INTEGRAL_BITS
                integral = limit if integral > 0 else -limit
        record[_INTEGRAL] = integral
