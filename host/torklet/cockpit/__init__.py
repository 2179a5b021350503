"""`torklet cockpit`: a page in the browser that watches, drives and tunes one robot.

`station.py` owns the board, in the main thread. `server.py` serves `page/` from another, and the
two meet only in `pages.py`, where neither waits for the other.

The page is plain JavaScript, with no build step. `npm ci && npm run check` lints it, and
`pytest -m slow tests/host/cockpit` tries it in the Chromium on the PATH.
"""
