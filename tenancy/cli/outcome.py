"""How a judging command ends: its exit code, and what it says if it reaches no verdict."""

import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from tenancy.clients import CloudError
from tenancy.model.problems import Refused
from tenancy.report.as_json import document
from tenancy.report.text import visible

P = ParamSpec("P")

ISOLATED, VIOLATION, BAD_INPUT, UNVERIFIED = range(4)
EXIT_CODES = {"isolated": ISOLATED, "violation": VIOLATION, "unverified": UNVERIFIED}


def judging(command: Callable[P, int]) -> Callable[P, int]:
    """Python exits with 1 on any exception, and here that must mean a violation and nothing else."""

    @wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> int:
        try:
            return command(*args, **kwargs)
        except Refused as refusal:
            code, message = BAD_INPUT, str(refusal).removeprefix("Nothing was changed. ")
        except CloudError as error:
            code, message = UNVERIFIED, f"could not verify: {error}"
        except BrokenPipeError:
            return UNVERIFIED
        except (Exception, SystemExit):
            code, message = UNVERIFIED, f"could not verify, because of a fault in tenancy:\n{traceback.format_exc()}"
        print("error:", "\n".join(map(visible, message.splitlines())), file=sys.stderr)
        if kwargs.get("as_json"):
            print(document(verdict="unverified" if code == UNVERIFIED else None, error=message), end="")
        return code

    return guarded
