"""A pytest plugin that gives each test process its own DDS domain.

Global topics such as /clock would otherwise cross between parallel tests, and reach other nodes on this machine.
"""

import os

FIRST_DOMAIN_ID = 50
DOMAIN_COUNT = 50
"""Domain ids above 101 map to ports in Linux's ephemeral range."""


def pytest_configure():
    worker_index = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    os.environ["ROS_DOMAIN_ID"] = str(FIRST_DOMAIN_ID + worker_index % DOMAIN_COUNT)
