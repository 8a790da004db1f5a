"""Errors whose message is written for a person: it names the cause and the fix."""


class LeverframeError(Exception):
    """Something that the user can act on. Shown without a traceback."""


class BadRequestError(LeverframeError):
    """A host sent something that cannot be judged."""


class BadReplyError(LeverframeError):
    """A hook returned something that its phase, effect or grants do not allow."""


class ExpiredContextError(LeverframeError):
    """A hook kept its context past the dispatch, a reload or a fork."""


class UnconfirmedError(LeverframeError):
    """A command would remove protection. The message names it; repeat with `confirmed`."""
