"""The one secret detector. It masks the journal, and plugins reach it as `ctx.secrets`."""

from leverframe.core.context import Secret
from leverframe.core.secrets.detector import Detector

__all__ = ["Detector", "Secret"]
