"""Finding the files that a playlist or a cue sheet names otherwise than they are spelt. The cost must be linear."""

from pathlib import Path

from affetto.library.sources import find_files


class ListedFiles:
    params, param_names = (300, 3000), ("files",)

    def setup_cache(self) -> None:
        for count in self.params:
            Path(str(count)).mkdir()
            for number in range(count):
                Path(f"{count}/song {number}.flac").touch()
            tracks = (f'FILE "song {n}.wav" WAVE\nTRACK {n} AUDIO\nINDEX 01 00:00:00\n' for n in range(count))
            Path(f"{count}/converted.cue").write_text("".join(tracks))
            Path(f"{count}/encoded.m3u").write_text("".join(f"SONG%20{n}.FLAC\n" for n in range(count)))

    def time_sheet_of_converted_files(self, count: int) -> None:
        find_files(f"{count}/converted.cue")

    def time_playlist_of_other_spellings(self, count: int) -> None:
        find_files(f"{count}/encoded.m3u")
