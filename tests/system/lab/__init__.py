"""A real kernel under QEMU, with Soft-RoCE and a test NIC that behaves like a ConnectX.

Tests take the `lab` fixture. The guest sees the host's files, keeps its changes in memory, and has no network
beyond its own cables:

    rxe0 - lab0 (192.0.2.1) ---- lab1 (192.0.2.2) - rxe1        lab2 ---- lab3 (down, and without RDMA)

`rocectl` and the `lab-*` scripts of `guest/` are on its path. `driver/faults.c` says how to make writes fail.
"""

from .machine import PROGRAMS, Job, Lab, boot

__all__ = ["PROGRAMS", "Job", "Lab", "boot"]
