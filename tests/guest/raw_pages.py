"""Every byte of a recording, unpacked and laid out by the formats in it, with none of our code."""
import re
import struct
import subprocess
from dataclasses import dataclass

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
PAGE_HEADER_SIZE, COMMON_SIZE = 16, 8
PADDING, TIME_EXTEND = 29, 30


@dataclass
class Record:
    name: str
    values: dict  # each field's bytes
    rest: bytes  # those that belong to no field, or follow the end of a string


class RawRecording:
    def __init__(self, path):
        data = path.read_bytes()
        self.formats, self.records, self.unused = {}, [], b""
        for name, number, fields in re.findall(rb"name: (\w+)\nID: (\d+)\nformat:(.*?)print fmt",
                                               data, re.S):
            self.formats[int(number)] = name.decode(), re.findall(
                r"field:(.*);\toffset:(\d+);\tsize:(\d+);", fields.decode())
        page_size, = struct.unpack_from("<I", data, len(b"\x17\x08\x44tracing7\0") + 2)
        # A chunk is its two sizes and a zstd frame. All else in the file is plain.
        self.plain = data
        frames = []
        for found in re.finditer(re.escape(ZSTD_MAGIC), data):
            size, = struct.unpack_from("<I", data, found.start() - 8)
            frames.append(data[found.start():found.start() + size])
            self.plain = self.plain.replace(frames[-1], b"")
        self.pages = subprocess.check_output(["zstd", "-dc"], input=b"".join(frames))
        for at in range(0, len(self.pages), page_size):
            self.add_page(self.pages[at:at + page_size])

    def add_page(self, page):
        at, end = PAGE_HEADER_SIZE, PAGE_HEADER_SIZE + struct.unpack_from("<I", page, 8)[0]
        assert end <= len(page), "events were lost"
        self.unused += page[end:]
        while at < end:
            word, second = struct.unpack_from("<II", page, at)
            kind = word & 31
            if kind >= TIME_EXTEND:
                header, size = 8, 0
            else:
                header, size = (8, second - 4) if kind in (0, PADDING) else (4, 4 * kind)
            body = page[at + header:at + header + size]
            if kind < PADDING:
                self.add_record(body)
            else:
                self.unused += body
            at += header + size

    def add_record(self, body):
        name, fields = self.formats[struct.unpack_from("<H", body)[0]]
        values, rest = {}, bytearray(body)
        for declaration, offset, size in fields:
            offset, size = int(offset), int(size)
            if "__data_loc" in declaration:
                rest[offset:offset + size] = bytes(size)
                offset, size = struct.unpack_from("<HH", body, offset)
            value = body[offset:offset + size]
            value = value.split(b"\0")[0] if re.search(r"char\b.*\[", declaration) else value
            rest[offset:offset + len(value)] = bytes(len(value))
            if offset >= COMMON_SIZE:
                values[re.sub(r"\[.*", "", declaration.split()[-1])] = value
        self.records.append(Record(name, values, bytes(rest)))

    def select(self, name):
        return [record for record in self.records if record.name == name]
