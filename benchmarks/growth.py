"""Onboarding a tenant beside 500, against beside 25."""

from benchmarks.cells import estate
from benchmarks.timing import at_most


def main():
    at_most("onboarding beside 500, against beside 25", estate(500, cells=True)[1], estate(25, cells=True)[1], 1.5)
