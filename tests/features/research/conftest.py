from tests.features.web.sites import call, names, private_site, site, sites  # noqa: F401
