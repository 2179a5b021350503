def build(params):
    return f"""
    <mujoco>
      <option timestep="0.001"/>
      <worldbody>
        <site name="imu"/>
        <body name="arm" pos="0 0 0.3">
          <joint name="arm" axis="1 0 0"/>
          <geom size="0.015" pos="0 0 -0.2" mass="{params["mass_kg"]}"/>
        </body>
      </worldbody>
    </mujoco>
    """
