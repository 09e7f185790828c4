"""Installs, in the folder given, the programs whose makers put no wheels on PyPI."""

import asyncio
import os
import sys

import rattler

PROGRAMS = ["biome==2.4.10", "geckodriver==0.37.1"]


async def install(folder: str) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], PROGRAMS, virtual_packages=machine)
    await rattler.install(packages, folder, show_progress=False)


asyncio.run(install(sys.argv[1]))
# Rattler's threads sometimes abort the process if they outlive Python's own shutdown.
os._exit(0)
