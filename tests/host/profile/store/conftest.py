"""A git repository in the test's folder."""
import pytest


@pytest.fixture
def git(census):
    census.env |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_SYSTEM": "/dev/null", "CENSUS_STORE": "",
                   "GIT_CEILING_DIRECTORIES": str(census.folder.parent)}

    def git(*arguments):
        return census.native("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments).stdout

    git("init", "-b", "main")
    return git
