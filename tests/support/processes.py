import time
from contextlib import suppress

import psutil


def ended(pid):
    with suppress(psutil.NoSuchProcess):
        for _ in range(200):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
        return False
    return True


def workers_of(pid):
    children = psutil.Process(pid).children()
    return [each for each in children if any("boot.py" in part for part in each.cmdline())]
