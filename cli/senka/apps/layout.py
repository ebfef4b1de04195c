"""The layouts and addresses of hv/hypapp/, under the same names."""

from ctypes import LittleEndianStructure, c_char, c_int64, c_uint32
from enum import IntFlag

from ..bundle_format import SVA_REGIONS, SvaRange
from ..streams import StreamEnd

HYPAPP_PLAN_ADDRESS = SVA_REGIONS + 0x10000
HYPAPP_COPIES_ADDRESS = SVA_REGIONS + 0x30000
HYPAPP_COPIES_SIZE = 0x2000
HYPAPP_MAX_CHOSEN = 9
HYPAPP_MAX_SETTINGS = 8
HYPAPP_NAME_SIZE = 32
HYPAPP_IMAGE_RANGES = 16
HYPAPP_MMIO = 0xFEB00000
HYPAPP_MMIO_SIZE = 0x10000

# The kinds of their streams.
DEBUG_STREAM = 1
TRACE_STREAM = 2


class HypappNeed(IntFlag):
    INSPECTION = 1 << 0
    PAGE_RIGHTS = 1 << 1


class Hypapp(LittleEndianStructure):
    """Without its events."""

    _fields_ = (("needs", c_uint32), ("settings", c_char * 124))


class HypappSetting(LittleEndianStructure):
    _fields_ = (("key", c_char * HYPAPP_NAME_SIZE), ("value", c_int64))


class HypappChoice(LittleEndianStructure):
    _fields_ = (
        ("name", c_char * HYPAPP_NAME_SIZE),
        ("stream", StreamEnd),
        ("settings", HypappSetting * HYPAPP_MAX_SETTINGS),
    )


class HypappPlan(LittleEndianStructure):
    _fields_ = (
        ("count", c_uint32),
        ("on_exits", c_uint32),
        ("image", SvaRange * HYPAPP_IMAGE_RANGES),
        ("chosen", HypappChoice * HYPAPP_MAX_CHOSEN),
    )
