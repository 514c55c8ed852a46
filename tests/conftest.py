import signal

from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.scheduling", "tests.servers.fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and so would the commands that tests interrupt.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--all-stores",
        action="store_true",
        help="run every conformance case on every store (see tests/conformance/matrix.py)",
    )
