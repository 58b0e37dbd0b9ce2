"""How Python reaches compiled code. Nothing here knows about learning."""

import sysconfig

if sysconfig.get_config_var("Py_GIL_DISABLED"):
    raise ImportError(
        "lpc-stream's kernels rely on the GIL, and this Python is a free-threaded build; "
        "use the ordinary build"
    )
