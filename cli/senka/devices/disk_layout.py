"""The layouts of hv/virtio/block/settings.h, under the same names."""

from ctypes import LittleEndianStructure, c_char, c_uint32, c_uint64

BLOCK_SECTOR_SIZE = 512
BLOCK_SIZE = 4096
BLOCK_ID_SIZE = 20
BLOCK_NODE_BITS = 4
BLOCK_STATE_SIZE = 64


class BlockDisk(LittleEndianStructure):
    _fields_ = (("size", c_uint64), ("id", c_char * BLOCK_ID_SIZE), ("readonly", c_uint32))


class BlockExtent(LittleEndianStructure):
    _fields_ = tuple((name, c_uint32) for name in ("first", "count", "stored"))


class BlockImage(LittleEndianStructure):
    _fields_ = tuple((name, c_uint64) for name in ("blocks", "extents", "extent_count"))


class BlockOverlay(LittleEndianStructure):
    _fields_ = (
        *((name, c_uint64) for name in ("use", "units", "map", "origins")),
        *((name, c_uint32) for name in ("unit_limit", "root_entries", "levels", "disk_number")),
    )


class BlockSettings(LittleEndianStructure):
    _fields_ = (("disk", BlockDisk), ("image", BlockImage), ("overlay", BlockOverlay))
