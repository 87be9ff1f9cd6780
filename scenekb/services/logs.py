"""The service's log: plain lines on a terminal, and one JSON object a line anywhere else."""

import json
import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TextIO

_MAX_LOG_BYTES = 10_000_000
_LINES_SHOWN = 12


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def log_to(stream: TextIO) -> None:
    """Log our own progress, and the warnings of the libraries."""
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s") if stream.isatty() else JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("scenekb").setLevel(logging.INFO)
    logging.captureWarnings(True)


def parse_entry(line: str) -> dict[str, str] | None:
    """The entry on a line of the log, or None for raw output such as the service's last words."""
    try:
        return json.loads(line) if line.startswith('{"time"') else None
    except json.JSONDecodeError:
        return None


def open_log(path: Path) -> IO[bytes]:
    """Open a log for appending, first setting it aside if it has grown large."""
    if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
        path.replace(path.with_suffix(".log.1"))
    path.touch(mode=0o600)
    return path.open("ab")


def last_lines(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-_LINES_SHOWN:])
