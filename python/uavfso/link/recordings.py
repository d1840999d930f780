"""Sample files: raw float32, SigMF and WAV, read and written a piece at a time."""

import struct
import tarfile
import warnings
import wave
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import checks
from ..files import PathLike, atomic_path
from .waveform import Samples, check_sps

PIECE_SAMPLES = 1 << 17
SIGMF_SUFFIXES = (".sigmf-meta", ".sigmf-data")
_SPS_KEY = "uavfso:samples_per_chip"
_MAX_METADATA_BYTES = 16 << 20
_MAX_WAV_BYTES = 2**32 - 64
_WAV_FULL_SCALE = 32767


@dataclass(frozen=True)
class Source:
    """Samples, and what their origin says about them. An empty piece means nothing came yet."""

    pieces: Iterator[Samples]
    is_complex: bool
    sps: float | None = None
    length: int | None = None


def files_of(path: PathLike) -> list[Path]:
    """The files that make up the recording named `path`."""
    path = Path(path)
    return (
        [path.with_suffix(s) for s in SIGMF_SUFFIXES] if path.suffix in SIGMF_SUFFIXES else [path]
    )


def is_wav(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".wav"


def holds_complex(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".cf32", ".cfile")


def read_recording(path: PathLike, subcarrier: bool = False) -> Source:
    """Open a recording. `subcarrier` reads a raw file, or a stereo WAV file, as I and Q."""
    path = Path(path)
    if path.suffix in (*SIGMF_SUFFIXES, ".sigmf"):
        return _read_sigmf(path)
    if is_wav(path):
        return _read_wav(path, subcarrier)
    is_complex = subcarrier or holds_complex(path)
    dtype = np.dtype("<c8" if is_complex else "<f4")
    length = path.stat().st_size // dtype.itemsize if path.is_file() else None
    if not path.exists() or path.is_dir():
        raise ValueError(f"there is no recording {path}")
    return Source(_raw_pieces(path, dtype), is_complex, length=length)


def _raw_pieces(path: Path, dtype: np.dtype) -> Iterator[Samples]:
    with path.open("rb") as file:
        while data := file.read(PIECE_SAMPLES * dtype.itemsize):
            yield np.frombuffer(data, dtype, len(data) // dtype.itemsize)


def _read_wav(path: Path, subcarrier: bool) -> Source:
    from scipy.io import wavfile

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)
        try:
            try:
                data = wavfile.read(path, mmap=True)[1]
            except ValueError:  # 24-bit samples and cut-off files cannot be mapped
                data = wavfile.read(path)[1]
        except (ValueError, TypeError, ArithmeticError, NameError, EOFError, struct.error) as error:
            raise ValueError(f"{path} is not a readable WAV file: {error}") from error
    data = data[:, None] if data.ndim == 1 else data
    if subcarrier and data.shape[1] < 2:
        raise ValueError(f"{path} has one channel, and subcarrier mode needs two, for I and Q")

    def pieces() -> Iterator[Samples]:
        for start in range(0, len(data), PIECE_SAMPLES):
            piece = np.array(data[start : start + PIECE_SAMPLES, : 1 + subcarrier], np.float32)
            yield piece.ravel().view(np.complex64 if subcarrier else np.float32)

    return Source(pieces(), subcarrier, length=len(data))


def _read_sigmf(path: Path) -> Source:
    import sigmf

    for file in files_of(path):
        if not file.is_file():
            raise ValueError(f"the SigMF recording lacks {file}")
    if path.suffix != ".sigmf" and files_of(path)[0].stat().st_size > _MAX_METADATA_BYTES:
        raise ValueError(f"{path} has more than {_MAX_METADATA_BYTES >> 20} MiB of metadata")
    try:
        recording = sigmf.sigmffile.fromfile(str(files_of(path)[0]), skip_checksum=True)
        length, is_complex = int(recording.sample_count), bool(recording.is_complex_data)
        sps = recording.get_global_field(_SPS_KEY)
    except (
        sigmf.error.SigMFError,
        tarfile.TarError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ValueError(f"{path} is not a readable SigMF recording: {error}") from error

    def pieces() -> Iterator[Samples]:
        for start in range(0, length, PIECE_SAMPLES):
            count = min(PIECE_SAMPLES, length - start)
            first_channel = recording.read_samples(start, count).reshape(count, -1)[:, 0]
            yield first_channel.astype(np.complex64 if is_complex else np.float32)

    return Source(pieces(), is_complex, None if sps is None else check_sps(sps), length)


def write_recording(
    path: PathLike, pieces: Iterable[Samples], sample_rate: float, sps: float, is_complex: bool
) -> None:
    """Write a recording in the format that its suffix names. It appears only when whole."""
    path = Path(path)
    if path.suffix == ".sigmf":
        raise ValueError(f"SigMF archives are read but not written; name {path}-meta")
    if path.suffix in SIGMF_SUFFIXES:
        _write_sigmf(path, pieces, sample_rate, sps, is_complex)
    elif is_wav(path):
        _write_wav(path, pieces, sample_rate, is_complex)
    else:
        with atomic_path(path) as scratch:
            _write_raw(scratch, pieces)


def _write_raw(path: Path, pieces: Iterable[Samples]) -> None:
    with path.open("wb") as file:
        for piece in pieces:
            file.write(piece.data)


def _write_wav(path: Path, pieces: Iterable[Samples], rate: float, is_complex: bool) -> None:
    whole_rate = checks.integer("a WAV file's sample_rate", rate, 1, 10**9)
    with atomic_path(path) as scratch, wave.open(str(scratch), "wb") as file:
        file.setparams((1 + is_complex, 2, whole_rate, 0, "NONE", ""))
        written = 0
        for piece in pieces:
            # Rounding toward zero keeps every sample inside the amplitude range.
            values = (piece.view(np.float32).clip(-1, 1) * _WAV_FULL_SCALE).astype("<i2")
            written += values.nbytes
            if written > _MAX_WAV_BYTES:
                raise ValueError("a WAV file holds at most 4 GiB; write SigMF or raw samples")
            file.writeframesraw(values.tobytes())


def _write_sigmf(
    path: Path, pieces: Iterable[Samples], sample_rate: float, sps: float, is_complex: bool
) -> None:
    import sigmf

    meta_path, data_path = files_of(path)
    with atomic_path(meta_path) as meta_scratch, atomic_path(data_path) as data_scratch:
        _write_raw(data_scratch, pieces)
        recording = sigmf.SigMFFile(
            global_info={
                "core:datatype": "cf32_le" if is_complex else "rf32_le",
                "core:sample_rate": sample_rate,
                "core:recorder": "gr-uavfso",
                "core:extensions": [{"name": "uavfso", "version": "1.0.0", "optional": True}],
                _SPS_KEY: sps,
            }
        )
        recording.add_capture(0)
        meta_scratch.write_text(recording.dumps())
