CHANNELS = {"height": "m"}


def attach(model, data, params):
    return lambda time_s: [data.geom_xpos[0, 2]]
