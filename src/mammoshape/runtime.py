"""Running an ONNX graph, on as many threads as are ours to use."""

import os
import weakref

import cv2
import numpy as np
import onnxruntime

from mammoshape.errors import InputError
from mammoshape.mammogram import Array

# In case another package loaded ONNX Runtime before we could set its variable.
onnxruntime.disable_telemetry_events()

_MOST_THREADS = 4  # the networks are too small to gain from more


def thread_count() -> int:
    """As many as OpenCV uses, which is one in a cohort's worker, and within `OMP_NUM_THREADS`."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    allowed = int(limit) if limit.isdecimal() else _MOST_THREADS
    return max(min(cv2.getNumThreads(), allowed, _MOST_THREADS), 1)


class LoadedGraph:
    """Call it with a batch for its outputs. They are the same on any number of threads."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        _LOADED.add(self)
        self.metadata: dict[str, str] = self._session().get_modelmeta().custom_metadata_map

    def __call__(self, batch: Array) -> list[Array]:
        session = self._session()
        inputs = {session.get_inputs()[0].name: np.ascontiguousarray(batch, np.float32)}
        return list(session.run(None, inputs))

    def stop_threads(self) -> None:
        """The next call starts them again."""
        self._sessions = {1: self._sessions[1]} if 1 in self._sessions else {}

    def _session(self) -> onnxruntime.InferenceSession:
        threads = thread_count()
        if (session := self._sessions.get(threads)) is None:
            session = self._sessions[threads] = _start_session(self._content, threads)
        return session


def _start_session(content: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception:
        raise InputError("it is damaged, or not an ONNX model.") from None


def _stop_all_threads() -> None:
    for graph in list(_LOADED):
        graph.stop_threads()


_LOADED: weakref.WeakSet[LoadedGraph] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # a child would wait for threads that it does not inherit
    os.register_at_fork(before=_stop_all_threads)
