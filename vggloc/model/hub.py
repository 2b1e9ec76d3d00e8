"""Published weights, from the Hugging Face hub. No file is used before its hash has been checked."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from vggloc.core.errors import InputError
from vggloc.system.progress import announce

HUB_FILE = "model.safetensors"
_LONGEST_TIMEOUT = 24 * 3600  # one that is set to mean "for ever" overflows in the hub's HTTP library


@dataclass(frozen=True)
class HubWeights:
    title: str
    repository: str
    revision: str
    sha256: str
    megabytes: int
    variable: str  # of the environment, which may name a copy

    def file(self) -> Path:
        if named := os.environ.get(self.variable):
            if sha256_of(Path(named)) != self.sha256:
                raise InputError(f"{named} ({self.variable}) is not {HUB_FILE} of {self.repository}")
            return Path(named)

        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, HUB_FILE, revision=self.revision)
        if isinstance(cached, str) and sha256_of(Path(cached)) == self.sha256:
            return Path(cached)
        file = self._download(replace_damaged=isinstance(cached, str))
        if sha256_of(file) != self.sha256:
            raise InputError(f"{file}: the download of {self.title} is damaged or altered.\n{self._advice}")
        return file

    def _download(self, replace_damaged: bool) -> Path:
        from huggingface_hub import constants, hf_hub_download

        why = "the cached copy is damaged" if replace_damaged else "once"
        announce(f"Downloading the pretrained {self.title} ({self.megabytes} MB, {why})")
        for timeout in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
            setattr(constants, timeout, min(getattr(constants, timeout), _LONGEST_TIMEOUT))
        # Xet downloads go to the hub's own host, whatever mirror is set.
        xet_was_off = constants.HF_HUB_DISABLE_XET
        constants.HF_HUB_DISABLE_XET = xet_was_off or bool(os.environ.get("HF_ENDPOINT"))
        try:
            return Path(
                hf_hub_download(
                    self.repository, HUB_FILE, revision=self.revision, force_download=replace_damaged
                )
            )
        except Exception as error:  # the hub's client passes on those of its HTTP library
            cause = f"{type(error).__name__}: {str(error).partition('.')[0]}"
            cause = f"the cached copy is damaged; {cause}" if replace_damaged else cause
            raise InputError(f"cannot get the pretrained {self.title} ({cause}).\n{self._advice}") from None
        finally:
            constants.HF_HUB_DISABLE_XET = xet_was_off

    @property
    def _advice(self) -> str:
        return (
            "Connect to the internet and try again, or set HF_ENDPOINT to another mirror, or download "
            f"{HUB_FILE} of {self.repository} elsewhere and set {self.variable} to its path."
        )


def sha256_of(path: Path) -> str:
    status = path.stat()
    return _sha256(path.resolve(), status.st_size, status.st_ctime_ns)


@cache
def _sha256(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
