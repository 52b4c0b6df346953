import pytest
from django.core.cache import cache

from tests.annotate.helpers import add_snippets
from tests.support.installation import snippet_records


@pytest.fixture(autouse=True)
def _quick_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture(autouse=True)
def _nothing_remembered():
    cache.clear()


@pytest.fixture
def study(db):
    return add_snippets(snippet_records(10))


@pytest.fixture
def admin(client, admin_user):
    client.force_login(admin_user, "django.contrib.auth.backends.ModelBackend")
    return client
