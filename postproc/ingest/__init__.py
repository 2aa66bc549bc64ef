"""From a file or an array to a job that is ready to time, and what reader plugins build on."""

from postproc.figures import joined
from postproc.ingest import bounds
from postproc.ingest.cam import CAM_OPTIONS, CAM_TOLERANCE, Omissions, with_spindle_warning
from postproc.ingest.cleaning import clean
from postproc.ingest.joints import (
    GRIPPER,
    STILL,
    Likeness,
    Match,
    describe_joints,
    is_carrier,
    joint_matches,
    left_out,
    listed,
    match_joints,
    numbered,
    words_of,
)
from postproc.ingest.reader import IGNORE, Contents, Reader, ReaderOption, Request
from postproc.ingest.reading import PathSource, choose_reader, read, reader_options
from postproc.ingest.scales import beyond_reach, beyond_si, given_units, kind_of_unit, within_reach
from postproc.ingest.text import as_text, check_size, counted, open_text, text_of
from postproc.ingest.waypoints import part_of
from postproc.profile.process import Topic

__all__ = [
    "CAM_OPTIONS",
    "CAM_TOLERANCE",
    "GRIPPER",
    "IGNORE",
    "STILL",
    "Contents",
    "Likeness",
    "Match",
    "Omissions",
    "PathSource",
    "Reader",
    "ReaderOption",
    "Request",
    "Topic",
    "as_text",
    "beyond_reach",
    "beyond_si",
    "bounds",
    "check_size",
    "choose_reader",
    "clean",
    "counted",
    "describe_joints",
    "given_units",
    "is_carrier",
    "joined",
    "joint_matches",
    "kind_of_unit",
    "left_out",
    "listed",
    "match_joints",
    "numbered",
    "open_text",
    "part_of",
    "read",
    "reader_options",
    "text_of",
    "with_spindle_warning",
    "within_reach",
    "words_of",
]
