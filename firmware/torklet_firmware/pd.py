"""effort = kp·error + kd·velocity error + kv·target velocity + ki·∫error + feed-forward"""

from torklet_protocol.viper import const, micropython, ptr32

# A term is its input times GAIN * 2**(SHIFT - 15). The host picks SHIFT from the largest gain that
# the robot declares, so that GAIN can change live within 15 bits.
GAIN = const(0)
SHIFT = const(1)
_INPUT = const(2)
_TERM = const(3)
MAX_GAIN = const(0x7FFF)
MAX_SHIFT = const(20)
_MAX_INPUT = const(1 << 29)  # after the shift; three such terms and the rest still fit 32 bits

# One record a joint.
KP = const(0)
KD = const(KP + _TERM)
KV = const(KD + _TERM)
KI = const(KV + _TERM)  # per tick, in the integral's format
MAX_EFFORT = const(KI + _TERM)
OVERSPEED = const(MAX_EFFORT + 1)
_INTEGRAL = const(OVERSPEED + 1)
RECORD = const(_INTEGRAL + 1)

FULL_EFFORT = const(1 << 20)
INTEGRAL_BITS = const(8)  # finer than effort, so that small errors add up

_HALF_SPAN = const(1 << 29)
_SPAN_MASK = const(0x3FFFFFFF)


@micropython.viper
def update(
    records: ptr32,
    power: ptr32,
    position: ptr32,
    velocity: ptr32,
    target: ptr32,
    target_velocity: ptr32,
    feedforward: ptr32,
    effort: ptr32,
    joints: int,
):
    for joint in range(joints):
        at = joint * RECORD
        if power[joint] <= 0:
            effort[joint] = 0
            records[at + _INTEGRAL] = 0
            continue

        speed = velocity[joint]
        error = ((target[joint] - position[joint] + _HALF_SPAN) & _SPAN_MASK) - _HALF_SPAN
        records[at + KP + _INPUT] = error
        records[at + KD + _INPUT] = target_velocity[joint] - speed
        records[at + KV + _INPUT] = target_velocity[joint]
        records[at + KI + _INPUT] = error

        integral = records[at + _INTEGRAL]
        total = feedforward[joint] + (integral >> INTEGRAL_BITS)
        product = 0
        for term in range(at, at + MAX_EFFORT, _TERM):
            total += product  # adds each but the last, which feeds the integral
            product = 0
            gain = records[term + GAIN]
            if gain:
                shift = records[term + SHIFT]
                value = records[term + _INPUT]
                while value > _MAX_INPUT >> shift or value < -_MAX_INPUT >> shift:
                    if gain > MAX_GAIN >> 1:
                        value = (_MAX_INPUT if value > 0 else -_MAX_INPUT) >> shift
                    else:  # a small gain takes over the shift, or its term would saturate too soon
                        gain <<= 1
                        shift -= 1
                value <<= shift
                product = (value >> 15) * gain + (((value & 0x7FFF) * gain + 0x4000) >> 15)

        # Past the speed limit, a joint may only be slowed down.
        limit = records[at + MAX_EFFORT]
        most = 0 if speed > records[at + OVERSPEED] else limit
        least = 0 if speed < -records[at + OVERSPEED] else -limit
        # Anti-windup: the integral does not grow in a direction that is already saturated.
        if total >= most:
            total = most
            if product > 0:
                product = 0
        if total <= least:
            total = least
            if product < 0:
                product = 0
        effort[joint] = total

        integral += product
        limit = limit << INTEGRAL_BITS if records[at + KI + GAIN] else 0
        if integral > limit:
            integral = limit
        elif integral < -limit:
            integral = -limit
        records[at + _INTEGRAL] = integral
