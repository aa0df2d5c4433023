from hypothesis import HealthCheck, settings

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", max_examples=200, derandomize=True, **_common)
settings.register_profile("thorough", max_examples=5000, derandomize=False, **_common)


def pytest_configure(config):
    settings.load_profile(config.getoption("--hypothesis-profile") or "seeded")
