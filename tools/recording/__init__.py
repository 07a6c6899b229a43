"""Running an experiment on a board: driving its inputs, and keeping its samples."""

from .driver import Drive, Driver
from .log_file import LogFile

__all__ = ["Drive", "Driver", "LogFile"]
