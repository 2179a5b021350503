"""The way to a real board: pyserial, the wall clock, and the thread that keeps the link."""

import select
import socket
import threading
import time

import pytest

import torklet
from tests.end_to_end.robots import make_robot
from torklet.bundle.build import build_bundle
from torklet.runs.virtual import open_virtual_port


def serve(server, port):
    """Simulated time slows with the machine, so a busy one does not trip a timeout."""
    with server.accept()[0] as peer:
        while True:
            if select.select([peer], [], [], 0.002)[0]:
                if not (data := peer.recv(4096)):
                    return
                port.write(data)
            peer.sendall(port.read(0.002))


def test_a_script_that_sleeps_keeps_its_link_and_needs_no_robot_folder(tmp_path):
    robot = torklet.load_robot(make_robot(tmp_path, safety={"host_timeout_s": 0.5}))
    port = open_virtual_port(robot, build_bundle(robot), seed=0)
    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, args=(server, port), daemon=True)
        thread.start()
        address = f"socket://127.0.0.1:{server.getsockname()[1]}"
        with torklet.connect(port=address) as board, board.record(tmp_path / "log.mcap"):
            board.arm()
            board.move({"arm": 0.5})
            until_s = port.now_s() + 0.8
            while thread.is_alive() and port.now_s() < until_s:
                time.sleep(0.05)
            assert board.state == "armed"
        thread.join()
    port.close()
    log = torklet.read_log(tmp_path / "log.mcap")
    assert log.metadata["source"] == "board"
    assert log.table["arm.position"].dropna().iloc[-1] == pytest.approx(0.5, abs=0.01)


def test_a_port_that_does_not_exist_is_bad_input(tmp_path):
    with pytest.raises(torklet.InputError, match="Cannot open"):
        torklet.connect(port=str(tmp_path / "ttyUSB0"))
