"""What a kernel says of an example. Each but the first names what Python must resolve.

They are below any label's index, so that one number can be either.
"""

COMPLETE = 0
(
    # A name must enter the vocabulary.
    HAS_NEW_NAMES,
    # A feature that was always there may be absent, or a vector is one number.
    LACKS_COLUMN,
    # A value must be converted or refused.
    UNREADABLE,
    # The routines that read strings, or the classes of characters, are not loaded yet.
    NEEDS_ROUTINES,
    # The workspace is too small.
    NEEDS_SPACE,
    # The learner must allocate.
    NEEDS_ROOM,
    # The target has a new label, or an unusual form.
    NEEDS_TARGET,
    # The warm-up lacks room, or will need tidying or model selection.
    NEEDS_WARM_UP,
    # The gate is shut.
    IN_USE,
) = range(-2, -11, -1)
