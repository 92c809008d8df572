"""gpu_code.py FILE.so...: fails unless every kernel has machine code for Turing to Blackwell."""

import struct
import sys
from pathlib import Path

MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
MACHINE_CODE = 2
WANTED = {75, 80, 86, 89, 90, 100, 103, 120}


def architectures(data, start):
    """Of the fat binary at `start`, which is one source file's."""
    at = start + 16
    end = at + struct.unpack_from("<Q", data, start + 8)[0]
    while at < end:
        kind, _, header_size, size = struct.unpack_from("<HHIQ", data, at)
        if kind == MACHINE_CODE:
            yield struct.unpack_from("<I", data, at + 28)[0]
        at += header_size + size


for name in sys.argv[1:]:
    data = Path(name).read_bytes()
    starts = [at for at in range(0, len(data), 8) if data.startswith(MAGIC, at)]
    if not starts:
        sys.exit(f"{name} has no kernels")
    for start in starts:
        if missing := WANTED - set(architectures(data, start)):
            sys.exit(f"{name} has kernels with no machine code for {sorted(missing)}")
    print(f"{Path(name).name}: every kernel has machine code for {sorted(WANTED)}")
