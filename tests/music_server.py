"""A real Music Player Daemon, which listens only on a Unix socket in a folder of its own."""

import subprocess
import time
from contextlib import contextmanager

_SETTINGS = """
music_directory "{music}"
playlist_directory "{folder}/playlists"
db_file "{folder}/database"
log_file "{folder}/log"
bind_to_address "{folder}/socket"
zeroconf_enabled "no"
audio_output {{
    type "null"
    name "nothing"
}}
"""


class MusicServer:
    """Call it with the arguments of `mpc`, for the lines that this prints. It loads .m3u files from `playlists`."""

    def __init__(self, folder):
        self.socket, self.playlists = folder / "socket", folder / "playlists"

    def __call__(self, *arguments):
        command = ["mpc", "--host", self.socket, *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.splitlines()


@contextmanager
def serving(music, folder):
    """Run MPD on the folder `music`, with its own files in `folder`. Yields it once it has read the music."""
    server = MusicServer(folder)
    server.playlists.mkdir()
    (folder / "mpd.conf").write_text(_SETTINGS.format(music=music, folder=folder), "utf-8")
    with subprocess.Popen(["mpd", "--no-daemon", folder / "mpd.conf"]) as process:
        try:
            deadline = time.monotonic() + 60
            while subprocess.run(["mpc", "--host", server.socket], capture_output=True, check=False).returncode:
                assert process.poll() is None, "MPD stopped"
                assert time.monotonic() < deadline, "MPD does not answer"
                time.sleep(0.02)
            server("update", "--wait")
            yield server
        finally:
            process.kill()
