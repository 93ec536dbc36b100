"""Files with random layouts of tags, built byte by byte; and what TagLib and FFmpeg show of a file."""

import base64
import io
import zlib
from typing import NamedTuple

import av
import pytest
from mutagen import apev2, flac
from mutagen.ogg import OggPage


class Layout(NamedTuple):
    content: bytes
    fields: list[bytes]
    """The bytes of each field that was put in."""
    is_ordinary: bool
    """Whether it must be tagged, and may not be skipped."""


def picture(rng):
    """A PNG of noise, of up to 100 KB."""

    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    width = rng.choice([3, 200, 5000, 100_000])
    header, pixels = width.to_bytes(4) + (1).to_bytes(4) + b"\x08\0\0\0\0", zlib.compress(b"\0" + rng.randbytes(width))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def some(rng, choices):
    return rng.sample(choices, rng.choice([0, 1, 2, len(choices) // 2, len(choices)]))


def syncsafe(number):
    return bytes(number >> shift & 127 for shift in (21, 14, 7, 0))


def id3_frame(version, kind, data):
    size = syncsafe(len(data)) if version == 4 else len(data).to_bytes(len(kind))
    return kind + size + (b"" if version == 2 else b"\0\0") + data


def id3v2(version, body, flags=0):
    header = bytes([version, 0, flags]) + syncsafe(len(body))
    return b"ID3" + header + body + (b"3DI" + header if flags & 0x10 else b"")


def id3v1(title=b"Old title", comment=b"", track=7, genre=17):
    texts = title.ljust(30, b"\0") + b"Old artist".ljust(60, b" ") + b"1999" + comment.ljust(29, b"\0")
    return b"TAG" + texts + bytes([track, genre])


def ape(**fields):
    tag, file = apev2.APEv2(), io.BytesIO()
    tag.update(fields)
    tag.save(file)
    return file.getvalue()


def id3_frames(rng, version):
    def text(value):
        encoding = rng.choice([1, 3] if version == 4 else [1] if not value.isascii() else [0, 1])
        codec = {0: "latin-1", 1: "utf-16", 3: "utf-8"}[encoding]
        return bytes([encoding]) + "\0".encode(codec.replace("16", "16-le")).join(
            v.encode(codec) for v in value.split("|")
        )

    image = b"\0PNG" if version == 2 else b"\0image/png\0"
    frames = [
        (b"TT2", b"TIT2", text("Paper Kite")),
        (b"TP1", b"TPE1", text("Мира Восс")),
        (b"TP1", b"TPE1", text("Second artist")),
        (b"TCO", b"TCON", b"\0(17)"),
        (b"TSP", b"TSOP", text("Voss, Mira")),
        (b"TXX", b"TXXX", text("ARTISTS|a")),
        (b"TXX", b"TXXX", text("ARTISTS|b")),
        (b"TXX", b"TXXX", b"\0EMPTY\0"),
        (b"TXX", b"TMOO", text("Mood|wistful" if version == 2 else "wistful")),
        (b"TT1", b"TIT1", text("Warm-up")),
        (b"GP1", b"GRP1", text("Peak time")),
        (b"COM", b"COMM", b"\0engiTunNORM\0 0001"),
        (b"ULT", b"USLT", b"\0eng\0first words"),
        (b"ULT", b"USLT", b"\0eng\0second words"),
        (b"PIC", b"APIC", image + b"\3\0" + picture(rng)),
        (b"PIC", b"APIC", image + b"\4\0" + picture(rng)),
        (b"XYZ", b"XYZW", rng.randbytes(40)),
    ]
    return [id3_frame(version, old if version == 2 else new, data) for old, new, data in some(rng, frames)]


def ending(rng):
    v1 = id3v1(rng.choice([b"Old title", b"\xcc\xe8\xf0\xe0"]), rng.choice([b"", b"Ripped"]), rng.choice([0, 7]))
    older = ape(
        **rng.choice(
            [{"Title": "Longer title"}, {"Mood": "wistful"}, {"Grouping": "Warm-up"}, {"MP3GAIN_MINMAX": "1,2"}]
        )
    )
    return rng.choice([b"", b"", b"", v1, v1, older, older + v1])


def mp3(rng, audio):
    version, kind = rng.choice([2, 3, 4]), rng.choice(["plain"] * 4 + ["none", "escaped", "extended", "footer", "two"])
    frames, tail = [] if kind == "none" else id3_frames(rng, version), ending(rng)
    body, flags = b"".join(frames) + bytes(rng.choice([0, 0, 7, 2048])), 0
    if kind == "escaped" and version < 4:
        body = b"".join(
            bytes([byte, 0] if byte == 255 and not 0 < after < 0xE0 else [byte])
            for byte, after in zip(body, body[1:] + b"\0", strict=False)
        )
        flags = 0x80
    elif kind == "extended" and version == 4:  # TagLib cannot read that of 2.3
        body, flags = b"\0\0\0\6\1\0" + body, 0x40
    elif kind == "footer" and version == 4 and len(frames) > 1:  # TagLib misreads such a tag of under 20 bytes
        body, flags = b"".join(frames), 0x10
    tags = b"" if kind == "none" else id3v2(version, body, flags)
    if kind == "two":
        tags += id3v2(3, b"".join(id3_frames(rng, 3)))
    has_title = any(frame.startswith((b"TT2", b"TIT2")) for frame in frames)
    is_plain_id3v1 = kind == "none" and tail.startswith(b"TAG") and tail.isascii()
    is_ordinary = kind != "two" and not flags and (not tail or has_title or is_plain_id3v1)
    return Layout(tags + audio + tail, [body if flags == 0x80 and frames else b"".join(frames), tail], is_ordinary)


def flac_picture(rng):
    block = flac.Picture()
    block.type, block.mime, block.data = 3, "image/png", picture(rng)
    return block.write()


def comments(rng):
    """The comments' bytes, and each field's."""
    texts = ["TITLE=Paper Kite", "artist=Мира", "Artist=Second", "KÜNSTLER=a", "~rating=5", "no equals sign", "EMPTY="]
    texts += ["mood=wistful", "Grouping=Warm-up", "LYRICS=" + "la\n" * rng.randrange(3000)]
    fields = [
        *map(str.encode, texts),
        b"ALBUM=Caf\xe9",
        b"METADATA_BLOCK_PICTURE=" + base64.b64encode(flac_picture(rng)),
    ]
    fields = [len(field).to_bytes(4, "little") + field for field in some(rng, fields)]
    return b"\6\0\0\0vendor" + len(fields).to_bytes(4, "little") + b"".join(fields), fields


def native_flac(rng, audio):
    position, is_last = 4, False
    while not is_last:
        is_last = audio[position] & 0x80
        position += 4 + int.from_bytes(audio[position + 1 : position + 4])
    block, fields = comments(rng)
    others = [(6, flac_picture(rng)), (6, flac_picture(rng)), (1, bytes(100)), (2, b"test" + rng.randbytes(30))]
    blocks = [(4, block)] * (rng.random() < 0.8) + some(rng, others)
    rng.shuffle(blocks)
    blocks.insert(0, (0, audio[8:42]))
    head = b"".join(
        bytes([kind | 0x80 * (n == len(blocks) - 1)]) + len(data).to_bytes(3) + data
        for n, (kind, data) in enumerate(blocks)
    )
    before = rng.choice([b"", b"", b"", id3v2(3, b"".join(id3_frames(rng, 3)))])
    tail = rng.choice([b"", b"", b"", id3v1()])
    fields = [before, tail, *(fields if (4, block) in blocks else []), *(data for kind, data in blocks if kind != 4)]
    return Layout(before + b"fLaC" + head + audio[position:] + tail, fields, not (before or tail))


def ogg_pages(content):
    file, pages = io.BytesIO(content), []
    while file.tell() < len(content):
        pages.append(OggPage(file))
    return pages


def ogg(rng, audio):
    first, *pages = ogg_pages(audio)
    count = sum(page.position <= 0 for page in pages)
    old, *setup = OggPage.to_packets(pages[:count])
    block, fields = comments(rng)
    if old.startswith(b"OpusTags"):
        fields.append(rng.choice([b"", bytes(50), b"\1binary data"]))
        packet = old[:8] + block + fields[-1]
    else:
        packet = old[:7] + block + b"\1" if setup else old[:1] + len(block).to_bytes(3) + block
    pages = [first, *OggPage.from_packets([packet, *setup], 1, rng.choice([1024, 4096, 60000])), *pages[count:]]
    for number, page in enumerate(pages):
        page.serial, page.sequence = first.serial, number
    return Layout(b"".join(page.write() for page in pages), fields, True)


def box(kind, *content):
    return (8 + sum(map(len, content))).to_bytes(4) + kind + b"".join(content)


def m4a(rng, audio):
    """`audio` has its box `moov` last, and that has `udta` last."""

    def data(kind, value):
        return box(b"data", kind.to_bytes(4), bytes(4), value)

    def freeform(owner, name, value):
        return box(b"----", box(b"mean", bytes(4), owner), box(b"name", bytes(4), name), data(1, value))

    items = [
        box(b"\xa9nam", data(1, b"Paper Kite")),
        box(b"\xa9ART", data(1, "Мира".encode()), data(1, b"Second")),
        box(b"\xa9grp", data(1, b"Warm-up")),
        box(b"gnre", data(0, b"\0\x12")),
        box(b"covr", data(14, picture(rng)), data(14, picture(rng))),
        box(b"xyzw", rng.randbytes(30)),
        freeform(b"com.apple.iTunes", b"MOOD", b"wistful"),
        freeform(b"com.apple.iTunes", b"ARTISTS", b"a"),
        freeform(b"com.apple.iTunes", b"ARTISTS", b"b"),
        freeform(b"org.example", b"energy", b"7"),
    ]
    items, kind = some(rng, items), rng.choice(["plain"] * 4 + ["none", "empty", "short", "QuickTime"])
    handler = box(b"hdlr", bytes(8), b"mdirappl", bytes(9))
    meta = [handler, box(b"ilst", *items), *[box(b"free", bytes(500))] * rng.randrange(2)]
    udta = {
        "plain": box(b"udta", box(b"meta", bytes(4), *meta)),
        "short": box(b"udta", box(b"meta", *meta)),
        "QuickTime": box(b"udta", box(b"\xa9nam", b"\0\4\x55\xc4Kite")),
        "empty": box(b"udta"),
        "none": b"",
    }[kind]
    start, samples = audio.rindex(b"moov") - 4, int.from_bytes(audio[:4])
    tracks = bytearray(audio[start + 8 : audio.rindex(b"udta") - 4])
    if rng.random() < 0.5:
        content = audio[:start] + box(b"moov", tracks, udta)
    else:  # the index comes first, as for streaming
        table = tracks.index(b"stco") + 12
        for at in range(table, table + 4 * int.from_bytes(tracks[table - 4 : table]), 4):
            tracks[at : at + 4] = (int.from_bytes(tracks[at : at + 4]) + 8 + len(tracks) + len(udta)).to_bytes(4)
        content = audio[:samples] + box(b"moov", tracks, udta) + audio[samples:start]
    return Layout(content, items if kind in ("plain", "short") else [], True)


BUILDERS = {"mp3": mp3, "flac": native_flac, "ogg": ogg, "opus": ogg, "oga": ogg, "m4a": m4a}


def unpaged(content):
    """A file's bytes, but for those of an Ogg file's pages, which may cut a field in two."""
    return b"".join(OggPage.to_packets(ogg_pages(content))) if content.startswith(b"OggS") else content


def shown_by_taglib(path):
    with pytest.importorskip("taglib").File(path) as file:  # it has no wheel for Arm Linux
        return file.tags, [(each.data, each.picture_type) for each in file.pictures], file.length


def shown_by_ffmpeg(path):
    old_pyav = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    with av.open(str(path), format="mp3" if path.suffix == ".mp3" else None, **old_pyav) as file:
        parts = file, *file.streams.audio
        names = {"TMOO": "MOOD", "TT1": "GROUPING"}
        tags = {names.get(name, name.upper()): text for part in parts for name, text in part.metadata.items()}
        return tags, [bytes(packet) for packet in file.demux()], [stream.metadata for stream in file.streams.video]
