"""The command line: arguments in, exit status out."""

import gc
import os
import sys

from profrepair.cli import standard_streams
from profrepair.core.errors import ProfrepairError, describe_fault
from profrepair.core.text import printable


def main() -> None:
    standard_streams.prepare()
    # numpy would start a thread for each core of a shared login node, and nothing here needs one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would read the metadata of every installed package, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports and readers make many objects and hardly any cycles. Looking for those took a tenth of a short check.
    gc.set_threshold(200_000)
    try:
        from profrepair.cli.app import app

        app(prog_name="profrepair")
    except KeyboardInterrupt:
        sys.exit(130)
    except (ProfrepairError, OSError) as error:
        _give_up(str(error))
    except Exception as error:
        _give_up(describe_fault(error))
    finally:
        # So does the search for them at exit.
        gc.freeze()


def _give_up(cause: str) -> None:
    print(f"profrepair: {printable(cause)}", file=sys.stderr)
    sys.exit(2)
